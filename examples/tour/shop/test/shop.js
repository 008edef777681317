import assert from "node:assert/strict";
import test from "node:test";
import { discounted } from "../src/price.js";
import { slug } from "../src/slug.js";
import { canFill } from "../src/stock.js";

test("a discount is a share of the price", () => assert.equal(discounted(2000, 25), 1500));
test("a slug has no spaces", () => assert.equal(slug("Blue Tea Pot"), "blue-tea-pot"));
test("an order within the stock is filled", () => assert.ok(canFill(5, 2)));
test("the last item can be sold", () => assert.ok(canFill(1, 1)));
