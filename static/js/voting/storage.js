// JSON values in the browser's storage, which may be full, forbidden or damaged. Nothing here throws.

export class Store {
  #name;

  // "localStorage" or "sessionStorage". Where it is forbidden, even naming it on `window` throws.
  constructor(name) {
    this.#name = name;
  }

  keys(prefix) {
    return (this.#use(Object.keys) ?? []).filter((key) => key.startsWith(prefix));
  }

  get(key) {
    return this.#use((storage) => JSON.parse(storage.getItem(key)));
  }

  // Gives whether the value was stored.
  set(key, value) {
    const write = (storage) => {
      storage.setItem(key, JSON.stringify(value));
      return true;
    };
    return this.#use(write) ?? false;
  }

  remove(key) {
    this.#use((storage) => storage.removeItem(key));
  }

  #use(action) {
    try {
      return action(window[this.#name]);
    } catch {
      return null;
    }
  }
}

export const local = new Store("localStorage");
export const session = new Store("sessionStorage");
