// The colours of work-items. They leave out the scale's darkest ends, to show on light and dark.

/** @param {number} share from 0 to 1 */
export const itemColour = (share) => d3.interpolateTurbo(0.12 + 0.71 * share);
