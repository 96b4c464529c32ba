// The page is often sent without its folder, so a figure is saved from the copy in the page.
for (const link of document.querySelectorAll("a[download]")) link.href = link.closest("figure").querySelector("img").src;

// A video is looked for when its recording comes into view, since hundreds at once would stall the browser.
const approach = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    approach.unobserve(target);
    target.querySelector("video").preload = "metadata";
  }
}, { rootMargin: "600px" });

for (const video of document.querySelectorAll("video")) {
  const clip = video.closest(".clip");
  const explain = () => {
    for (const each of clip.querySelectorAll("video, .needs-video")) each.hidden = true;
    clip.querySelector(".no-video").hidden = false;
  };
  video.onerror = explain;
  if (video.error) explain();
  approach.observe(clip);
  for (const button of clip.querySelectorAll("[data-seek]")) {
    button.onclick = () => {
      video.currentTime = Number(button.dataset.seek);
      video.play().catch(() => {}); // `explain` has dealt with a video that is missing.
      video.scrollIntoView({ block: "nearest" });
    };
  }
}
