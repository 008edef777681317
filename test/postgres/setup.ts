import { startPostgres } from "../../scripts/postgres.mjs";

/** One server for the whole suite. A test that stops the server starts its own. */
export default async function setup({ provide }) {
  const server = await startPostgres();
  provide("postgresUrl", server.url);
  return server.close;
}
