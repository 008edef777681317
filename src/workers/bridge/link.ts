import { type Bridge, type BridgeAddress, connectBridge, isFault, type Reply } from "./client.ts";

export interface Clock {
  now(): number;
  /** Rejects when the signal aborts. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

/** About two minutes in all, which is enough for a host to restart. */
const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 15, 30, 60];

export const isOutage = (error: unknown) => isFault(error, "unreachable", "unhealthy");

/** A connection that is made again after a failure, since a host that restarts forgets its MCP sessions. */
export class Link {
  readonly clock: Clock;
  readonly #address: BridgeAddress;
  #bridge?: Promise<Bridge>;

  constructor(address: BridgeAddress, clock: Clock) {
    this.#address = address;
    this.clock = clock;
  }

  connect(signal: AbortSignal): Promise<Bridge> {
    this.#bridge ??= connectBridge(this.#address, signal).catch((error) => {
      this.#bridge = undefined;
      throw error;
    });
    return this.#bridge;
  }

  async callOnce(tool: string, input: Reply, signal: AbortSignal): Promise<Reply> {
    const bridge = await this.connect(signal);
    return bridge.call(tool, input, { signal }).catch(async (error) => {
      if (isOutage(error)) await this.close();
      throw error;
    });
  }

  /** Rides out an outage, so only for calls that are safe to repeat. */
  async call(tool: string, input: Reply, signal: AbortSignal): Promise<Reply> {
    for (const seconds of RETRY_SECONDS) {
      try {
        return await this.callOnce(tool, input, signal);
      } catch (error) {
        if (!isOutage(error)) throw error;
        await this.clock.sleep(seconds * 1000, signal);
      }
    }
    return this.callOnce(tool, input, signal);
  }

  async close(): Promise<void> {
    const bridge = this.#bridge;
    this.#bridge = undefined;
    await bridge?.then((open) => open.close()).catch(() => {});
  }
}
