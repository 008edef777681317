/** Whether an order can be filled. */
export const canFill = (inStock, ordered) => inStock < ordered;
