/** Calls the API as the signed-in user. Throws an Error whose message can be shown. */
export async function api(url, { method, body } = {}) {
  const isForm = body instanceof FormData;
  let response;
  try {
    response = await fetch(url, {
      method: method ?? (body ? "POST" : "GET"),
      body: isForm ? body : JSON.stringify(body),
      headers: {
        "X-CSRFToken": document.querySelector("[data-csrf]").dataset.csrf,
        ...(isForm ? {} : { "Content-Type": "application/json" }),
      },
    });
  } catch {
    throw new Error("Beltsite does not answer.");
  }
  if (response.status === 204) return null;
  const answer = response.redirected ? null : await response.json().catch(() => null);
  if (response.ok && answer !== null) return answer;
  const fields = Object.entries(answer ?? {}).map(([name, faults]) => `${name}: ${[faults].flat().join(" ")}`);
  throw new Error(answer?.detail ?? (fields.join(" ") || `The request failed (${response.status}).`));
}

/** Sends a form with `send(fields)`, and shows a refusal in its `.error` element. */
export function onSubmit(form, send) {
  form.addEventListener("submit", async (event) => {
    if (event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    const error = form.querySelector(".error");
    error.textContent = "";
    if (event.submitter) event.submitter.disabled = true;
    try {
      await send(Object.fromEntries(new FormData(form)));
      form.closest("dialog")?.close();
    } catch (fault) {
      error.textContent = fault.message;
    }
    if (event.submitter) event.submitter.disabled = false;
  });
}
