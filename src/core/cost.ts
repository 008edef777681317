import type { Charge } from "./model.ts";

/** The sum of one model's charges. */
export interface ModelCost {
  readonly model: string;
  readonly provider: string;
  readonly requests: number;
  readonly promptTokens: number;
  readonly completionTokens: number;
  /** `null` as soon as one request's price is unknown. */
  readonly estimatedUsd: number | null;
  /** Requests that reported no usage. Their tokens are missing from the counts. */
  readonly unmeteredRequests: number;
}

export interface Cost {
  readonly promptTokens: number;
  readonly completionTokens: number;
  readonly totalTokens: number;
  readonly estimatedUsd: number | null;
  readonly perModelBreakdown: readonly ModelCost[];
  /** Some usage or price is unknown. */
  readonly costUnreconciled: boolean;
}

/** Below a dollar, to a hundredth of a cent. Only what is free shows as $0. */
export function dollars(usd: number | null): string {
  if (usd === null) return "unknown";
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  return `$${usd < 1 ? usd.toFixed(4).replace(/0{1,2}$/, "") : usd.toFixed(2)}`;
}

const addUsd = (a: number | null, b: number | null) => (a === null || b === null ? null : a + b);

export const costOfCharge = ({ model, provider, usage, usd, requests = 1 }: Charge): ModelCost => ({
  model,
  provider,
  requests,
  promptTokens: usage?.promptTokens ?? 0,
  completionTokens: usage?.completionTokens ?? 0,
  estimatedUsd: usd,
  unmeteredRequests: usage ? 0 : requests,
});

export function sumByModel(costs: Iterable<ModelCost>): ModelCost[] {
  const sums: ModelCost[] = [];
  for (const cost of costs) {
    const index = sums.findIndex(({ model, provider }) => model === cost.model && provider === cost.provider);
    const sum = sums[index];
    if (!sum) {
      sums.push(cost);
      continue;
    }
    sums[index] = {
      model: sum.model,
      provider: sum.provider,
      requests: sum.requests + cost.requests,
      promptTokens: sum.promptTokens + cost.promptTokens,
      completionTokens: sum.completionTokens + cost.completionTokens,
      estimatedUsd: addUsd(sum.estimatedUsd, cost.estimatedUsd),
      unmeteredRequests: sum.unmeteredRequests + cost.unmeteredRequests,
    };
  }
  return sums;
}

export function totalCost(costs: Iterable<ModelCost>): Cost {
  const perModelBreakdown = sumByModel(costs);
  const promptTokens = perModelBreakdown.reduce((sum, cost) => sum + cost.promptTokens, 0);
  const completionTokens = perModelBreakdown.reduce((sum, cost) => sum + cost.completionTokens, 0);
  const prices = perModelBreakdown.map((cost) => cost.estimatedUsd);
  return {
    promptTokens,
    completionTokens,
    totalTokens: promptTokens + completionTokens,
    estimatedUsd: prices.length > 0 ? prices.reduce(addUsd) : null,
    perModelBreakdown,
    costUnreconciled: prices.includes(null) || perModelBreakdown.some((cost) => cost.unmeteredRequests > 0),
  };
}
