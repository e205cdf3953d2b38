// Work-groups and work-items by their ids in the kernel. Both are numbered with x fastest.

/**
 * @param {number} number
 * @param {number[]} sizes
 */
function split(number, sizes) {
  return sizes.map((size) => {
    const id = number % size;
    number = Math.floor(number / size);
    return id;
  });
}

/** @param {number[]} id "7", or "(3, 4)" */
export const idText = (id) => (id.length === 1 ? `${id[0]}` : `(${id.join(", ")})`);

/** @param {LaunchHeading} launch */
export const localSize = (launch) => launch.local_size ?? launch.global_size;

/**
 * @param {LaunchHeading} launch
 * @param {number} group
 */
export function groupId(launch, group) {
  return split(
    group,
    launch.global_size.map((size, axis) => Math.ceil(size / localSize(launch)[axis])),
  );
}

/**
 * @param {LaunchHeading} launch
 * @param {number} group
 * @param {number} lane
 */
export function globalId(launch, group, lane) {
  const local = localSize(launch);
  const first = groupId(launch, group).map((id, axis) => id * local[axis]);
  const sizes = local.map((size, axis) => Math.min(size, launch.global_size[axis] - first[axis]));
  return split(lane, sizes).map((id, axis) => launch.global_offset[axis] + first[axis] + id);
}

/** @param {number} share from 0 to 1. The scale's darkest ends would not show on a dark page. */
export const itemColour = (share) => d3.interpolateTurbo(0.12 + 0.71 * share);
