import fc from "fast-check";
import { expect, test } from "vitest";
import { MaskedStream } from "../../src/core/secrets.ts";
import { growingMask } from "../../src/library/masking.ts";

// The first ends as the second begins.
const KEYS = ["abcdefghijkl-ab", "ab-mnopqrstuvwx"];
const { mask } = growingMask(KEYS);

test("however a text is cut into chunks, it is masked as it would be whole", () => {
  const text = fc.array(fc.constantFrom(...KEYS, "a", "abc", " ", KEYS[1].slice(2))).map((parts) => parts.join(""));
  const property = fc.property(text, fc.integer({ min: 1, max: 20 }), (whole, size) => {
    const stream = new MaskedStream(mask);
    const chunks = whole.match(new RegExp(`.{1,${size}}`, "g")) ?? [];
    expect(chunks.map((chunk) => stream.push(chunk)).join("") + stream.end()).toBe(mask(whole));
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.DEPUTE_FUZZ_RUNS ?? 200) });
});

test("only what could begin a key is held back", () => expect(new MaskedStream(mask).push("Say abc")).toBe("Say "));
