// Draws marks straight into a canvas's pixels, which is quick for some hundred thousand.

/**
 * The steps, in an image of this width, from a mark's middle to each of its pixels.
 * @param {number} radius
 * @param {number} width
 * @param {(dx: number, dy: number) => boolean} covers
 */
function stamp(radius, width, covers) {
  const steps = d3.range(-Math.ceil(radius), Math.ceil(radius) + 1);
  return steps.flatMap((dy) => steps.filter((dx) => covers(dx, dy)).map((dx) => dy * width + dx));
}

/**
 * Clears the canvas. Sizes and places are in CSS pixels; marks must keep clear of its edges.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {string[]} colours
 */
export function stamper(canvas, width, height, colours) {
  const scale = devicePixelRatio;
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  const channels = colours.map((colour) => d3.rgb(colour)).flatMap(({ r, g, b }) => [r, g, b, 255]);
  const palette = new Uint32Array(Uint8Array.from(channels).buffer);

  /**
   * @param {number} radius of a dot
   * @returns {(x: number, y: number, crossed: boolean, colour: number) => void}
   */
  function marker(radius) {
    const size = radius * scale;
    const dot = stamp(size, image.width, (dx, dy) => Math.hypot(dx, dy) <= size);
    const stroke = radius > 2 ? scale : scale / 2;
    const cross = stamp(
      size + stroke,
      image.width,
      (dx, dy) => Math.abs(Math.abs(dx) - Math.abs(dy)) <= stroke,
    );
    return (x, y, crossed, colour) => {
      const middle = Math.round(y * scale) * image.width + Math.round(x * scale);
      for (const step of crossed ? cross : dot) pixels[middle + step] = palette[colour];
    };
  }
  return { marker, finish: () => canvas.getContext("2d")?.putImageData(image, 0, 0) };
}
