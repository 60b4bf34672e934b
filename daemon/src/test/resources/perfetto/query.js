// Runs Perfetto's trace processor, which is built for a browser's worker: node query.js DIRECTORY.
// Each line of input is {trace: PATH, queries: [SQL...]}, and is answered by a line with each
// query's rows. Every cell must be text. The numbers are those of trace_processor.proto.
const fs = require('fs');
const path = require('path');
const readline = require('readline');
const vm = require('vm');

const APPEND = 1, FINALIZE = 2, QUERY = 3, RESET = 11;
const read = name => fs.readFileSync(path.join(process.argv[2], name));
const varint = n => n < 128 ? [n] : [n % 128 + 128, ...varint(Math.floor(n / 128))];
const field = (id, bytes) =>
  Buffer.concat([Buffer.from([...varint(id * 8 + 2), ...varint(bytes.length)]), bytes]);

// The values of a message's field of bytes. The replies have only those and varints.
function values(message, id) {
  const found = [];
  let at = 0;
  const number = () => message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * number();
  while (at < message.length) {
    const tag = number(), length = number();
    if (tag % 8 === 2) at += length;
    if (tag === id * 8 + 2) found.push(message.subarray(at - length, at));
  }
  return found;
}

const complain = line => line.includes('Loading trace') || console.error(line);

// A worker with no network: whatever it asks for is the one file.
const worker = {
  console: {log: complain, warn: complain}, performance, TextDecoder, Uint8Array,
  location: {href: ''}, importScripts() {},
  XMLHttpRequest: class { open() {} send() { this.response = read('trace_processor.wasm'); } },
};
worker.self = worker;
vm.runInNewContext(read('engine_bundle.js').toString(), worker);
let replies;
const port = {postMessage: bytes => replies.push(bytes)};
worker.onmessage({data: port});

function call(method, body = Buffer.alloc(0)) {
  replies = [];
  port.onmessage({data: field(1, Buffer.concat([Buffer.from([2 * 8, method]), body]))});
  const results = values(Buffer.concat(replies), 1).flatMap(rpc => values(rpc, 200 + method));
  const error = results.flatMap(result => values(result, 2)).join('');
  if (error) throw new Error(error);
  return results;
}

function query(sql) {
  const results = call(QUERY, field(103, field(1, Buffer.from(sql))));
  const width = values(results[0], 1).length;
  const text = results.flatMap(result => values(result, 3)).flatMap(batch => values(batch, 5));
  const cells = text.join('').split('\0').slice(0, -1);
  return Array.from({length: cells.length / width}, (_, i) => cells.slice(i * width, (i + 1) * width));
}

readline.createInterface({input: process.stdin}).on('line', line => {
  const {trace, queries} = JSON.parse(line);
  try {
    call(RESET);
    call(APPEND, field(101, fs.readFileSync(trace)));
    call(FINALIZE);
    console.log(JSON.stringify({tables: queries.map(query)}));
  } catch (error) {
    console.log(JSON.stringify({error: String(error)}));
  }
});
