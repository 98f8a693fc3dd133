import { defineConfig } from "vite";

export default defineConfig({
  // Relative URLs let any static host serve the site from any folder.
  base: "./",
  worker: { format: "es" },
  // Small files of the package, such as the pocket model's config, must stay files that its worker can fetch.
  build: { assetsInlineLimit: 0 },
});
