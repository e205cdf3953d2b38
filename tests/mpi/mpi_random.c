// mpi_random FIRST COUNT: for each seed, builds random derived datatypes and sends them in a random
// pattern. All ranks draw the same numbers. Rank 0 prints hashes of all that each rank got.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 8, most_messages = 12, most_parts = 4, most_bytes = 1 << 18 };

static int rank;
static int ranks;
static uint64_t state;
static uint64_t hash;

// From `low` to `high`, both included.
static int draw(int low, int high) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return low + (int)((state >> 33) % (uint64_t)(high - low + 1));
}

static void mix(int64_t value) { hash = (hash ^ (uint64_t)value) * 1099511628211U; }

static void mix_bytes(const unsigned char* bytes, size_t count) {
  for (size_t i = 0; i < count; ++i) mix(bytes[i]);
}

struct Shape {
  int size;
  MPI_Aint lower, extent, true_lower, true_extent;
};

static struct Shape shape_of(MPI_Datatype type) {
  struct Shape shape;
  MPI_Type_size(type, &shape.size);
  MPI_Type_get_extent(type, &shape.lower, &shape.extent);
  MPI_Type_get_true_extent(type, &shape.true_lower, &shape.true_extent);
  return shape;
}

static MPI_Datatype random_array(MPI_Datatype old, int distributed) {
  int sizes[3];
  int lengths[3];
  int starts[3];
  int ways[3];
  int blocks[3];
  int grid[3];
  int processes = 1;
  int position = 0;
  const int dimensions = draw(1, 3);
  for (int k = 0; k < dimensions; ++k) {
    sizes[k] = draw(1, 5);
    lengths[k] = draw(1, sizes[k]);
    starts[k] = draw(0, sizes[k] - lengths[k]);
    ways[k] = (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[draw(0, 2)];
    grid[k] = ways[k] == MPI_DISTRIBUTE_NONE ? 1 : draw(1, 2);
    const int least = ways[k] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[k] + grid[k] - 1) / grid[k];
    blocks[k] = draw(0, 1) ? MPI_DISTRIBUTE_DFLT_DARG : draw(least, least + 1);
    const int block = blocks[k] == MPI_DISTRIBUTE_DFLT_DARG ? least : blocks[k];
    processes *= grid[k];
    position = position * grid[k] + (block < sizes[k] ? draw(0, grid[k] - 1) : 0);
  }
  const int order = draw(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  MPI_Datatype made;
  if (distributed) {
    MPI_Type_create_darray(processes, position, dimensions, sizes, ways, blocks, grid, order, old,
                           &made);
  } else {
    MPI_Type_create_subarray(dimensions, sizes, lengths, starts, order, old, &made);
  }
  return made;
}

// The caller frees it.
static MPI_Datatype random_type(int depth) {
  MPI_Datatype made;
  if (depth == 0) {
    const MPI_Datatype basic[] = {
        MPI_CHAR,        MPI_SHORT, MPI_INT,        MPI_LONG,      MPI_FLOAT,          MPI_DOUBLE,
        MPI_LONG_DOUBLE, MPI_BYTE,  MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_C_FLOAT_COMPLEX};
    MPI_Type_dup(basic[draw(0, 10)], &made);
    return made;
  }
  const int count = draw(1, most_parts);
  MPI_Datatype parts[most_parts];
  int lengths[most_parts];
  int places[most_parts];
  MPI_Aint offsets[most_parts];
  const int constructor = draw(0, 12);
  const int types = constructor >= 11 ? count : 1;
  for (int i = 0; i < types; ++i) parts[i] = random_type(draw(0, depth - 1));
  MPI_Datatype old = parts[0];
  const struct Shape shape = shape_of(old);
  const int reach = (int)labs(shape.extent) + 8;
  const int unit = draw(0, 2) ? 8 : 1;
  for (int i = 0; i < count; ++i) {
    lengths[i] = draw(i == 0 && draw(0, 9) != 0, 3);
    places[i] = draw(-6, 12);
    offsets[i] = draw(-6 * reach, 12 * reach) / unit * unit;
  }
  // Open MPI 4.1 takes a stride of -1 byte to mean the type's own extent.
  if (places[0] * shape.extent == -1) places[0] = 2;
  if (offsets[0] == -1) offsets[0] = 2;
  // It also lets an empty member widen a struct, and then sends that as if it had no gaps.
  for (int i = 0; i < types && constructor >= 11; ++i) lengths[i] *= shape_of(parts[i]).size > 0;
  const int length = lengths[0];
  const int extent = draw(2, 2 * reach) * (draw(0, 3) ? 1 : -1);
  switch (constructor) {
    case 0: MPI_Type_contiguous(count, old, &made); break;
    case 1: MPI_Type_vector(count, length, places[0], old, &made); break;
    case 2: MPI_Type_create_hvector(count, length, offsets[0], old, &made); break;
    case 3: MPI_Type_indexed(count, lengths, places, old, &made); break;
    case 4: MPI_Type_create_hindexed(count, lengths, offsets, old, &made); break;
    case 5: MPI_Type_create_indexed_block(count, length, places, old, &made); break;
    case 6: MPI_Type_create_hindexed_block(count, length, offsets, old, &made); break;
    case 7: MPI_Type_create_resized(old, places[0], extent, &made); break;
    case 8: MPI_Type_dup(old, &made); break;
    case 9:
    case 10: made = random_array(old, constructor == 10 && shape.size > 0); break;
    default: MPI_Type_create_struct(count, lengths, offsets, parts, &made);
  }
  for (int i = 0; i < types; ++i) MPI_Type_free(&parts[i]);
  return made;
}

// Memory for so many of a type. `start` is what MPI is given.
struct Buffer {
  unsigned char* memory;
  size_t bytes;
  unsigned char* start;
};

static struct Buffer buffer_for(MPI_Datatype type, int count, unsigned fill) {
  const struct Shape shape = shape_of(type);
  const size_t bytes = shape.true_extent + count * labs(shape.extent);
  unsigned char* memory = calloc(bytes, 1);
  for (size_t i = 0; fill != 0 && i < bytes; ++i) memory[i] = (fill + i) * 2654435761U >> 13;
  return (struct Buffer){memory, bytes,
                         memory - shape.true_lower - (shape.extent < 0 ? count * shape.extent : 0)};
}

// It is erroneous to receive into the same byte twice.
static int overlaps(MPI_Datatype type, int count) {
  const int bytes = shape_of(type).size * count;
  const struct Buffer buffer = buffer_for(type, count, 0);
  unsigned char* ones = memset(malloc(bytes + 1), 1, bytes);
  int position = 0;
  MPI_Unpack(ones, bytes, &position, buffer.start, count, type, MPI_COMM_WORLD);
  for (size_t i = 0; i < buffer.bytes; ++i) position -= buffer.memory[i];
  free(ones);
  free(buffer.memory);
  return position != 0;
}

struct Message {
  int from, to, tag, count, room, send_call, receive_call;
  int packed_by_sender, packed_for_receiver, from_bottom, any_source, any_tag;
  MPI_Datatype type;
  struct Buffer sent, received;
  MPI_Status status;
};

static struct Message random_message(int number, int in_order) {
  struct Message it = {.type = random_type(draw(0, 4))};
  struct Shape shape = shape_of(it.type);
  while (shape.size == 0 || shape.true_extent > most_bytes || labs(shape.extent) > most_bytes ||
         shape.size > most_bytes) {
    MPI_Type_free(&it.type);
    shape = shape_of(it.type = random_type(2));
  }
  MPI_Type_commit(&it.type);
  mix(shape.size), mix(shape.lower), mix(shape.extent), mix(shape.true_lower),
      mix(shape.true_extent);
  it.from = draw(0, ranks - 1);
  it.to = draw(0, ranks - 1);
  it.any_source = draw(0, 4) == 0;
  it.any_tag = in_order && !it.any_source && draw(0, 2) == 0;
  it.tag = in_order && !it.any_source ? draw(0, 2) : 10 + number;
  // Some are over the eager limit.
  it.count = draw(0, 19) == 0 ? most_bytes / (int)(labs(shape.extent) + shape.size) : draw(0, 3);
  it.room = it.count + draw(0, 2);
  it.send_call = draw(0, 11);
  it.receive_call = draw(0, 4);
  it.packed_by_sender = draw(0, 4) == 0;
  it.packed_for_receiver = draw(0, 4) == 0 || overlaps(it.type, it.room);
  it.from_bottom = draw(0, 4) == 0;
  return it;
}

// The standard and ready modes block only when the receives are posted.
static void send(struct Message* it, int number, int posted, MPI_Comm comm, MPI_Request* request) {
  it->sent = buffer_for(it->type, it->count, 1 + number + 100 * rank);
  void* data = it->sent.start;
  int count = it->count;
  MPI_Datatype type;
  if (it->packed_by_sender) {
    int room = 0;
    MPI_Pack_size(it->count, it->type, comm, &room);
    data = malloc(room + 1);
    count = 0;
    MPI_Pack(it->sent.start, it->count, it->type, data, room, &count, comm);
    free(it->sent.memory);
    it->sent.memory = data;
    MPI_Type_dup(MPI_PACKED, &type);
  } else if (it->from_bottom) {
    MPI_Aint address;
    MPI_Get_address(data, &address);
    MPI_Type_create_hindexed(1, &count, &address, it->type, &type);
    data = MPI_BOTTOM;
    count = 1;
  } else {
    MPI_Type_dup(it->type, &type);
  }
  MPI_Type_commit(&type);
#define ENVELOPE data, count, type, it->to, it->tag, comm
  const int call = posted ? it->send_call : it->send_call % 6;
  switch (call) {
    case 0: MPI_Isend(ENVELOPE, request); break;
    case 1: MPI_Issend(ENVELOPE, request); break;
    case 2: MPI_Ibsend(ENVELOPE, request); break;
    case 3: MPI_Send_init(ENVELOPE, request), MPI_Start(request); break;
    case 4: MPI_Ssend_init(ENVELOPE, request), MPI_Startall(1, request); break;
    case 5: MPI_Bsend(ENVELOPE); break;
    case 6: MPI_Send(ENVELOPE); break;
    case 7: MPI_Ssend(ENVELOPE); break;
    case 8: MPI_Rsend(ENVELOPE); break;
    case 9: MPI_Irsend(ENVELOPE, request); break;
    case 10: MPI_Rsend_init(ENVELOPE, request), MPI_Start(request); break;
    default: MPI_Bsend_init(ENVELOPE, request), MPI_Start(request);
  }
  MPI_Type_free(&type);  // while it is in use
}

static void receive(struct Message* it, int sent, MPI_Comm comm, MPI_Request* request) {
  MPI_Datatype type = it->packed_for_receiver ? MPI_PACKED : it->type;
  const int count = it->room * (it->packed_for_receiver ? shape_of(it->type).size : 1);
  it->received = buffer_for(type, count, 7);
  const int from = it->any_source ? MPI_ANY_SOURCE : it->from;
  const int tag = it->any_tag ? MPI_ANY_TAG : it->tag;
  const int call = sent ? it->receive_call : it->receive_call % 2;
  MPI_Status probed;
  if (call == 3) MPI_Probe(from, tag, comm, &probed);
  for (int come = call != 4; !come;) MPI_Iprobe(from, tag, comm, &come, &probed);
  if (call >= 3) {
    int bytes = 0;
    MPI_Get_count(&probed, MPI_PACKED, &bytes);
    mix(probed.MPI_SOURCE), mix(probed.MPI_TAG), mix(bytes);
  }
  void* data = it->received.start;
  if (call == 0) MPI_Irecv(data, count, type, from, tag, comm, request);
  if (call == 1) MPI_Recv_init(data, count, type, from, tag, comm, request), MPI_Start(request);
  if (call >= 2) MPI_Recv(data, count, type, from, tag, comm, &it->status);
}

// Each way completes all, and gives the statuses of those that were active.
static void complete(int way, int count, MPI_Request* requests, MPI_Status* statuses) {
  MPI_Status some[2 * most_messages];
  int indices[2 * most_messages];
  int flag = 0;
  if (way == 0) MPI_Waitall(count, requests, statuses);
  while (way == 1 && !flag) MPI_Testall(count, requests, &flag, statuses);
  for (int i = 0; way == 2 && i < count; i += flag) MPI_Test(&requests[i], &flag, &statuses[i]);
  for (int i = count; way == 3 && i-- > 0;) MPI_Wait(&requests[i], &statuses[i]);
  for (int done = 0; way >= 4 && done != MPI_UNDEFINED;) {
    flag = 1;
    if (way == 4) MPI_Waitany(count, requests, indices, some);
    if (way == 5) MPI_Testany(count, requests, indices, &flag, some);
    if (way <= 5) done = flag && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : flag;
    if (way == 6) MPI_Waitsome(count, requests, &done, indices, some);
    if (way == 7) MPI_Testsome(count, requests, &done, indices, some);
    for (int i = 0; i < done; ++i) statuses[indices[i]] = some[i];
  }
}

static void take(struct Message* it) {
  int count = 0;
  int halves = 0;
  int elements = 0;
  MPI_Datatype twice;
  MPI_Type_contiguous(2, it->type, &twice);
  MPI_Type_commit(&twice);
  MPI_Get_count(&it->status, it->type, &count);
  MPI_Get_count(&it->status, twice, &halves);
  MPI_Get_elements(&it->status, twice, &elements);
  MPI_Type_free(&twice);
  mix(it->status.MPI_SOURCE), mix(it->status.MPI_TAG), mix(count), mix(halves), mix(elements);
  mix_bytes(it->received.memory, it->received.bytes);
}

static void run(MPI_Comm comm) {
  struct Message messages[most_messages];
  MPI_Request requests[2 * most_messages];
  MPI_Status statuses[2 * most_messages];
  int waited[most_messages];
  const int count = draw(1, most_messages);
  const int in_order = draw(0, 2) != 0;
  const int receives_first = draw(0, 1);
  int own = 0;
  MPI_Comm_rank(comm, &own);
  for (int i = 0; i < count; ++i) messages[i] = random_message(i, in_order);
  for (int i = 0; i < 2 * count; ++i) requests[i] = MPI_REQUEST_NULL;
  for (int step = 0; step < 2; ++step) {
    for (int i = 0; i < count; ++i) {
      const int k = in_order ? i : count - 1 - i;
      if (step == receives_first && messages[i].from == own)
        send(&messages[i], i, receives_first, comm, &requests[count + i]);
      if (step != receives_first && messages[k].to == own)
        receive(&messages[k], !receives_first, comm, &requests[k]);
    }
    if (receives_first && step == 0) MPI_Barrier(comm);
  }
  for (int i = 0; i < count; ++i) waited[i] = requests[i] != MPI_REQUEST_NULL;
  complete(draw(0, 7), 2 * count, requests, statuses);
  for (int i = 0; i < count; ++i) {
    if (waited[i]) messages[i].status = statuses[i];
    if (messages[i].to == own) take(&messages[i]);
    free(messages[i].sent.memory);
    free(messages[i].received.memory);
    MPI_Type_free(&messages[i].type);
  }
  for (int i = 0; i < 2 * count; ++i) {
    mix(requests[i] == MPI_REQUEST_NULL);
    if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comms[2] = {MPI_COMM_WORLD};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 3 || ranks > most_ranks) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[1]);
  int room = 4 * most_messages * most_bytes;
  void* attached = malloc(room);
  const long first = strtol(argv[1], NULL, 10);
  const long end = first + strtol(argv[2], NULL, 10);
  for (long seed = first; seed < end; ++seed) {
    state = seed * 0x9e3779b97f4a7c15U;
    hash = 0;
    MPI_Buffer_attach(attached, room);
    run(comms[draw(0, 1)]);
    MPI_Buffer_detach((void*)&attached, &room);
    uint64_t all[most_ranks];
    MPI_Allgather(&hash, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int i = 0; i < ranks && rank == 0; ++i) printf("seed %ld rank %d: %lx\n", seed, i, all[i]);
  }
  free(attached);
  MPI_Finalize();
  return 0;
}
