function search(listing, text) {
  const words = text.toLowerCase().split(/\s+/);
  const rows = [...listing.querySelectorAll("tbody tr")];
  for (const row of rows) {
    const own = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => own.includes(word));
  }
  listing.querySelector("input").value = text;
  listing.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
}

for (const box of document.querySelectorAll(".listing input")) {
  box.addEventListener("input", () => search(box.closest(".listing"), box.value));
}
for (const link of document.querySelectorAll("a[data-search]")) {
  link.addEventListener("click", () => {
    const listing = document.querySelector(`${link.hash} ~ .listing`);
    if (listing?.querySelector("input")) search(listing, link.dataset.search);
  });
}
