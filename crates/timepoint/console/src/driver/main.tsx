import { start } from "../start";
import "../styles/driver.css";
import { Driver } from "./Driver";

void start(Driver);
