// The stop and the world's view. Both are plain requests, apart from the page's WebSocket.

const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const news = document.getElementById("stop-news");

function tell(text, isAlarm) {
  news.textContent = text;
  news.className = isAlarm ? "alarm" : "";
}

document.getElementById("stop")?.addEventListener("click", async () => {
  tell("Stopping…", false);
  try {
    const response = await fetch("/stop", { method: "POST", signal: AbortSignal.timeout(15000) });
    const { error, unconfirmed } = await response.json();
    if (error) throw new Error(error);
    if (unconfirmed.length) return tell(`Stop NOT confirmed by ${unconfirmed.join(", ")}`, true);
    tell("Every body has stopped.", false);
    await pause(3000);
    if (!news.className) tell("", false);
  } catch (error) {
    tell(`Stop NOT confirmed: ${error.message}`, true);
  }
});
news?.addEventListener("click", () => tell("", false));

// Frames are asked for only while they can be seen, since the world draws only on demand.
async function drawView() {
  for (;;) {
    const canvas = document.querySelector(".view canvas");
    try {
      const response = canvas?.offsetParent && !document.hidden && (await fetch("/view.jpg"));
      if (response?.status !== 200) throw new Error("no frame");
      const frame = await createImageBitmap(await response.blob());
      Object.assign(canvas, { width: frame.width, height: frame.height });
      canvas.getContext("2d").drawImage(frame, 0, 0);
      frame.close();
    } catch {
      await pause(300);
    }
  }
}
drawView();
