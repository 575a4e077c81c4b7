// What the reader has chosen. The page is drawn from this alone, and each entry of the browser's history holds a
// copy, so after Back, Forward or a reload the controls can't disagree with the content.

const FIRST_VIEW = Object.freeze({
  filter: "",
  onlyProblems: false,
  column: "Problems",
  descending: false,
  // The index of the first item on the page of each list.
  firstRow: 0,
  firstCard: 0,
  firstInterval: 0,
  // Names. Those that are absent, or that the fit lacks, stand for the default.
  pairs: [],
  vector: null,
  byMedian: false,
  // The id of the element that has the keyboard's focus.
  focus: null,
});

let view = FIRST_VIEW;
const viewers = [];

/** Calls `show` whenever one of these parts of the view has changed. */
function follow(keys, show) {
  let shown;
  viewers.push(() => {
    const current = JSON.stringify(keys.map((key) => view[key]));
    if (current !== shown) show();
    shown = current;
  });
}

function render(next) {
  view = { ...FIRST_VIEW, ...next };
  viewers.forEach((show) => show());
  drawCharts();
}

/** Changes the view where it is. */
function change(changes) {
  render({ ...view, ...changes });
  history.replaceState(view, "");
}

/** Makes an input or a list of choices show a part of the view, and change it. */
function bind(control, key, alsoChanges) {
  const property = control.type === "checkbox" ? "checked" : "value";
  control.addEventListener("input", () => change({ [key]: control[property], ...alsoChanges }));
  // To set the text that is there already would move the caret.
  viewers.push(() => control[property] === view[key] || (control[property] = view[key]));
}

/** A link that changes the view, and takes the reader and the focus to a section. Back undoes it. */
function jump(id, text, section, changes = () => ({})) {
  const click = (event) => {
    event.preventDefault();
    history.replaceState({ ...view, focus: id }, "");
    history.pushState(null, "");
    change({ ...changes(), focus: null });
    const heading = find(`#${section} .card h3`) ?? find(`#${section} h2`);
    heading.tabIndex = -1;
    heading.id ||= `${section}-heading`;
    heading.focus({ preventScroll: true });
    find(`#${section}`).scrollIntoView();
    change({ focus: heading.id });
  };
  return html("a", { id, href: `#${section}`, click }, text);
}

function restoreView() {
  render(history.state);
  document.getElementById(view.focus)?.focus({ preventScroll: true });
}

/** Shows a list a page at a time, with its controls in `nav`. The view's `key` says where the page starts. */
class Pager {
  constructor(nav, key, size) {
    const button = (text, name, pages) => {
      const click = ({ currentTarget }) =>
        currentTarget.ariaDisabled === "true" || change({ [key]: Math.max(0, this.start + pages * size) });
      return html("button", { "aria-label": name, click }, text);
    };
    Object.assign(this, { key, size, status: html("span", { "aria-live": "polite" }) });
    this.buttons = [button("‹", "Previous page", -1), button("›", "Next page", 1)];
    nav.append(this.status, ...this.buttons);
  }

  /** The items on the page. */
  page(items) {
    this.start = view[this.key] < items.length ? view[this.key] : 0;
    const end = Math.min(this.start + this.size, items.length);
    this.status.textContent = end ? `${count(this.start + 1)}–${count(end)} of ${count(items.length)}` : "None";
    // A button that was really disabled would lose the focus.
    [this.start === 0, end === items.length].forEach((atEnd, side) => {
      this.buttons[side].setAttribute("aria-disabled", atEnd);
      this.buttons[side].hidden = end - this.start === items.length;
    });
    return items.slice(this.start, end);
  }
}
