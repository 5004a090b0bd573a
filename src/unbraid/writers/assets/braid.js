// Picks one conversation out of the braid. A click on it again, or Escape, lets it go.
const braid = {
  picked: null,

  pick(strand) {
    const isNew = strand !== this.picked;
    this.picked = strand;
    const loom = document.querySelector(".loom");
    if (!loom) return;
    for (const element of loom.querySelectorAll(".picked")) element.classList.remove("picked");
    loom.classList.toggle("picking", strand !== null);
    loom.classList.toggle("alone", document.getElementById("hide-others").checked);
    for (const element of loom.querySelectorAll(`[data-strand="${strand}"]`)) {
      element.classList.add("picked");
      if (element.matches(".row")) this.trace(element);
    }
    const legend = loom.querySelector(".legend");
    const entry = legend.querySelector(".picked")?.getBoundingClientRect();
    const { top, bottom } = legend.getBoundingClientRect();
    if (entry && isNew) legend.scrollTop += Math.min(entry.top - top, 0) + Math.max(entry.bottom - bottom, 0);
  },

  // Marks the strand from this row's knot down to the next knot in its lane.
  trace(row) {
    const knot = row.querySelector(".knot");
    const lane = [...knot.parentNode.children].indexOf(knot);
    let cell = knot;
    do {
      cell.classList.add("picked");
      row = row.nextElementSibling ?? row.parentNode.nextElementSibling?.firstElementChild;
      cell = row?.querySelector(".lanes").children[lane];
    } while (cell?.matches("[class^=c]"));
  },
};

// The inbox has listeners of its own.
if (document.body.matches(".exported")) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-strand]");
    if (!target || event.target.closest("time a") || !getSelection().isCollapsed) return;
    event.preventDefault();
    braid.pick(target.dataset.strand === braid.picked ? null : target.dataset.strand);
    const row = target.matches(".row") ? target : document.getElementById(`s${braid.picked}`);
    row?.scrollIntoView({ block: row === target ? "nearest" : "center" });
  });
  document.addEventListener("change", () => braid.pick(braid.picked));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && braid.pick(null));
}
