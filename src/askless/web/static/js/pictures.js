// A row's images. Their boxes have a fixed size, so that nothing moves when one arrives.

import { request } from "./api.js";
import { fill, h } from "./dom.js";

/** The image of a field, which opens at full size, above its file's name. */
export function picture({ image, text }) {
  const frame = h("div.frame");
  const explain = (reason) => fill(frame, h("p", { role: "alert" }, reason));
  const onerror = () =>
    request(`${image}/large`).then(
      () => explain("This browser cannot show the image."),
      (error) => explain(error.message),
    );
  const link = { href: `${image}/full`, target: "_blank", title: "Open at full size" };
  fill(frame, h("a", link, h("img", { src: `${image}/large`, alt: text, onerror })));
  return h("figure.picture", {}, frame, h("figcaption", { dir: "auto" }, text));
}

export function thumbnail(image) {
  const onerror = ({ target }) => target.replaceWith(h("span.thumbnail"));
  return h("img.thumbnail", { src: `${image}/small`, alt: "", loading: "lazy", onerror });
}
