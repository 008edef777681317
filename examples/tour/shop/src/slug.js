/** A product's name as part of a URL. */
export const slug = (name) => name.toLowerCase().replace(" ", "-");
