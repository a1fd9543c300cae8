import { defineConfig } from "vite";

export default defineConfig(({ command }) => ({
  // The server has every built file in one folder, at this path.
  base: command === "build" ? "/assets/" : "/",
  build: {
    assetsDir: "",
    // The Content-Security-Policy allows no inline font.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1500,
    reportCompressedSize: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: { input: ["index.html", "driver.html"] },
  },
  worker: { format: "es" },
  server: {
    proxy: {
      "^/(api|v2|console|board|assets)/": process.env.TIMEPOINT_URL ?? "http://127.0.0.1:8000",
    },
  },
}));
