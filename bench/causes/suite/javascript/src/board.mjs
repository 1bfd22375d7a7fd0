import { randomBytes, randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { setTimeout as rest } from "node:timers/promises";

export const work = () => rest(randomBytes(1)[0] / 8);

export function deal(cards) {
  return [...cards].sort(() => Math.random() - 0.5);
}

export const roll = () => 1 + Math.floor(Math.random() * 6);

export const ticket = () => randomUUID().slice(0, 4);

export function byId(names) {
  const table = {};
  for (const name of names) table[randomBytes(2).readUInt16BE()] = name;
  return Object.values(table);
}

export function split(amount, share) {
  return [amount * share, amount * (1 - share)];
}

export const post = (text) => ({ text, at: Date.now() });

export const heading = (when) => when.toLocaleDateString();

export const lane = () => (new Date().getSeconds() % 2 ? "left" : "right");

export const endpoint = () => process.env.BOARD_REGION ?? "eu";

export class Feed extends EventEmitter {
  items = [];

  refresh() {
    work().then(() => {
      this.items.push("news");
      this.emit("loaded");
    });
  }
}

export class Votes {
  count = 0;

  async add() {
    await work();
    const seen = this.count;
    await rest(6);
    this.count = seen + 1;
  }
}
