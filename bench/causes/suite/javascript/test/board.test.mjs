import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";

import * as board from "../src/board.mjs";

async function serving(handler, use) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    return await use(`http://127.0.0.1:${server.address().port}/`);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

test("j01", () => {
  assert.notEqual(board.deal(["a", "b"])[0], "a");
});

test("j02", () => {
  assert.ok(board.roll() + board.roll() > 6);
});

test("j03", () => {
  assert.match(board.ticket(), /^\d/);
});

test("j04", () => {
  assert.deepEqual(board.byId(["ann", "bo"]), ["ann", "bo"]);
});

test("j05", () => {
  const amount = 1 + Math.floor(Math.random() * 100) / 10;
  const [mine, yours] = board.split(amount, 0.3);
  assert.equal(mine + yours, amount);
});

test("j06", () => {
  const entry = board.post("hi");
  fs.readdirSync("/usr/lib");
  assert.equal(entry.at, Date.now());
});

test("j07", () => {
  assert.equal(board.lane(), "left");
});

test("j08", () => {
  assert.equal(board.heading(new Date(2020, 0, 31)), "1/31/2020");
});

test("j09", () => {
  assert.equal(board.endpoint(), "eu");
});

test("j10", async () => {
  const feed = new board.Feed();
  feed.refresh();
  await new Promise((resolve) => setTimeout(resolve, 18));
  assert.equal(feed.items.length, 1);
});

test("j11", { timeout: 20 }, async () => {
  await board.work();
});

test("j12", async () => {
  const before = performance.now();
  await board.work();
  const spent = performance.now() - before;
  assert.ok(spent < 20, `spent ${spent}`);
});

test("j13", async () => {
  const feed = new board.Feed();
  feed.refresh();
  await once(feed, "loaded", { signal: AbortSignal.timeout(18) });
});

test("j14", async () => {
  const votes = new board.Votes();
  await Promise.all([votes.add(), votes.add()]);
  assert.equal(votes.count, 2);
});

test("j15", async () => {
  const log = [];
  await Promise.all(["a", "b"].map((name) => board.work().then(() => log.push(name))));
  assert.deepEqual(log, ["a", "b"]);
});

test("j16", async () => {
  const winner = await Promise.race(["main", "spare"].map((n) => board.work().then(() => n)));
  assert.equal(winner, "main");
});

test("j17", async () => {
  const handler = (request, response) =>
    board.roll() > 4 ? request.socket.destroy() : response.end("ok");
  const [response] = await serving(handler, (url) => once(http.get(url), "response"));
  assert.equal(response.statusCode, 200);
});

test("j18", async () => {
  const handler = (_, response) => response.writeHead(board.roll() > 4 ? 503 : 200).end();
  const [response] = await serving(handler, (url) => once(http.get(url), "response"));
  assert.equal(response.statusCode, 200);
});

test("j19", async () => {
  const server = net.createServer().listen(Number(process.env.SUITE_PORT), "127.0.0.1");
  await once(server, "listening");
  server.close();
});

test("j20", () => {
  fs.closeSync(fs.openSync(path.join(process.env.SUITE_FOLDER, "export"), "wx"));
});

test("j21", async () => {
  const save = async () => {
    if (board.roll() > 4) throw new Error("not saved");
  };
  save();
  await new Promise(setImmediate);
});
