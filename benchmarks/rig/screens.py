"""Timing readings as far as the screen of a real Chromium."""

import asyncio

SETTLE_S = 10

# Stops the clock once the frame that follows the page's own handling of a push has been painted.
STOPWATCH = """
window.delays = [];
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => {
      const { sections, status } = JSON.parse(data);
      const stop = () => delays.push(...(sections ?? [status]).map(({ time_s }) => Date.now() - 1000 * time_s));
      if (sections || status) requestAnimationFrame(() => setTimeout(stop));
    });
  }
};
"""


async def delays_to_screen_ms(rig, path, seconds):
    async with rig.page(path) as page:
        await page.add_init_script(STOPWATCH)
        await page.reload()
        await asyncio.sleep(SETTLE_S)
        await page.evaluate("delays.length = 0")
        await asyncio.sleep(seconds)
        return await page.evaluate("delays")
