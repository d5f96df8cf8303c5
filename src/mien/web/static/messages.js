// What has just happened, or failed. It stays in view wherever the page is scrolled to.

import { button, byId, failure, h, notice } from "./dom.js";

const SHOWN_FOR = 8000; // milliseconds; a failure stays until it is dealt with
let news = null;

function shown(message) {
  message.append(button("×", () => message.remove(), { class: "plain", "aria-label": "Dismiss" }));
  byId("messages").append(message);
  return message;
}

/** Replaces the news before it. */
export function tell(text, ...buttons) {
  news?.remove();
  const message = (news = shown(notice("good", h("span", {}, text), buttons)));
  setTimeout(() => message.remove(), SHOWN_FOR);
}

/** Do some `work`, and if it fails, say why and offer to do it again. */
export async function attempt(work) {
  try {
    return await work();
  } catch (error) {
    const message = shown(failure(error, () => {
      message.remove();
      attempt(work);
    }));
    message.role = "alert";
    for (const older of [...byId("messages").children].slice(0, -3)) older.remove();
    return null;
  }
}
