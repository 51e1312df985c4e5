// The browser's half of events.py: events are numbered, and sent again until Python acknowledges them.

const RESEND_MS = 2000;
const outboxes = new Map(); // By viewer key, so that numbers and unsent events survive a remount.

export function outboxFor(key) {
  if (!outboxes.has(key)) outboxes.set(key, new Outbox());
  return outboxes.get(key);
}

class Outbox {
  #sender = Math.random().toString(36).slice(2);
  #waiting = [];
  #count = 0;
  #attempt = 0;
  #inbox;
  #transmit;
  #timer;

  get isEmpty() {
    return this.#waiting.length === 0;
  }

  connect({ inbox, handled }, transmit) {
    const isNewInbox = inbox !== this.#inbox;
    [this.#inbox, this.#transmit] = [inbox, transmit];
    this.#waiting = this.#waiting.filter(({ number }) => number > (handled[this.#sender] ?? 0));
    if (this.isEmpty) clearTimeout(this.#timer);
    else if (isNewInbox || !this.#timer) this.flush();
  }

  disconnect() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  add(picture, event) {
    this.#waiting.push({ number: ++this.#count, picture, event });
    this.flush();
  }

  /** Send what is waiting. The attempt number makes each batch differ, so it always causes a rerun. */
  flush() {
    clearTimeout(this.#timer);
    this.#transmit({ inbox: this.#inbox, sender: this.#sender, attempt: ++this.#attempt, events: this.#waiting });
    if (!this.isEmpty) this.#timer = setTimeout(() => this.flush(), RESEND_MS);
  }
}
