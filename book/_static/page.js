// Two changes to the theme's controls.
(() => {
  const SITE = new URL("..", document.currentScript.src).href;

  // A downloaded notebook must link back to the site, whose address the build may not have known.
  // Its text comes as a script, since a page opened from disk may not fetch its neighbours.
  function download(link) {
    window.gnSaveSource = (pieces) => Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(new Blob([pieces.join(SITE)], { type: "application/octet-stream" })),
      download: link.pathname.split("/").pop(),
    }).click();
    document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
  }

  document.addEventListener("click", (event) => {
    const source = event.target.closest("a.btn-download-source-button");
    if (source) {
      event.preventDefault();
      download(source);
    }
    // On a phone "On this page" covers the text, so a choice closes it.
    if (event.target.closest(".bd-sidebar-secondary a")) {
      document.querySelectorAll("input.sidebar-toggle").forEach((box) => { box.checked = false; });
    }
  });
})();
