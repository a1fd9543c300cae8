import { App } from "./App";
import { start } from "./start";
import "./styles/console.css";

void start(App);
