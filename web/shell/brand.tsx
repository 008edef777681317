import mark from "../favicon.svg";

export const Brand = () => (
  <span class="brand">
    <img src={mark} alt="" width="20" height="20" />
    depute
  </span>
);
