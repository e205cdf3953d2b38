// What a program attaches to MPI's objects: attributes, names and hints.

#include <climits>
#include <cstring>

#include "mpi/runtime/objects.h"

using namespace perfcast::mpi;

struct ompi_info_t {
  std::map<std::string, std::string> values;
};

namespace {

constexpr int first_key = 64;  // beyond those that mpi.h predefines

struct Key {
  MPI_Comm_copy_attr_function* copy;
  MPI_Comm_delete_attr_function* erase;
  void* state;
};

struct Attached {
  std::vector<Key> keys;
  std::map<MPI_Comm, std::map<int, void*>> attributes;
  std::map<MPI_Comm, std::string> names{{MPI_COMM_WORLD, "MPI_COMM_WORLD"},
                                        {MPI_COMM_SELF, "MPI_COMM_SELF"}};
};

std::map<uint32_t, Attached> by_rank;

Attached& attached() { return by_rank[self().id]; }

Key key_of(int number) {
  if (number < first_key || number - first_key >= std::ssize(attached().keys))
    fail("after this call it used the attribute key " + std::to_string(number) +
         ", which is not valid");
  return attached().keys[number - first_key];
}

}  // namespace

void perfcast::mpi::copy_attributes(MPI_Comm from, MPI_Comm to) {
  if (!by_rank.contains(self().id)) return;
  for (const auto& [number, value] : attached().attributes[from]) {
    const Key key = key_of(number);
    void* copy = nullptr;
    int flag = 0;
    if (key.copy != nullptr)
      key.copy(from, number, key.state, value, static_cast<void*>(&copy), &flag);
    if (flag != 0) attached().attributes[to][number] = copy;
  }
}

void perfcast::mpi::delete_attributes(MPI_Comm comm) {
  while (by_rank.contains(self().id) && !attached().attributes[comm].empty())
    MPI_Comm_delete_attr(comm, attached().attributes[comm].rbegin()->first);
}

int MPI_COMM_NULL_DELETE_FN(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  return MPI_SUCCESS;
}

int MPI_COMM_NULL_COPY_FN(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* /*value*/,
                          void* /*copy*/, int* flag) {
  return set_result(flag, 0);
}

int MPI_COMM_DUP_FN(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* value, void* copy,
                    int* flag) {
  *static_cast<void**>(copy) = value;
  return set_result(flag, 1);
}

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* erase,
                           int* number, void* state) {
  attached().keys.push_back({copy, erase, state});
  return set_result(number, first_key + static_cast<int>(attached().keys.size()) - 1);
}

int MPI_Comm_free_keyval(int* number) { return set_result(number, MPI_KEYVAL_INVALID); }

int MPI_Comm_delete_attr(MPI_Comm comm, int number) {
  const Key key = key_of(number);
  const auto old = attached().attributes[comm].extract(number);
  return old && key.erase != nullptr ? key.erase(comm, number, old.mapped(), key.state)
                                     : MPI_SUCCESS;
}

int MPI_Comm_set_attr(MPI_Comm comm, int number, void* value) {
  MPI_Comm_delete_attr(comm, number);
  attached().attributes[comm][number] = value;
  return MPI_SUCCESS;
}

int MPI_Comm_get_attr(MPI_Comm comm, int number, void* value, int* flag) {
  static std::map<int, int> predefined{{MPI_TAG_UB, INT_MAX},
                                       {MPI_HOST, MPI_PROC_NULL},
                                       {MPI_IO, MPI_ANY_SOURCE},
                                       {MPI_WTIME_IS_GLOBAL, 0}};
  if (predefined.contains(number)) {
    *static_cast<void**>(value) = &predefined[number];
    return set_result(flag, 1);
  }
  const std::map<int, void*>& own = attached().attributes[comm];
  if (own.contains(number)) *static_cast<void**>(value) = own.at(number);
  return set_result(flag, own.contains(number) ? 1 : 0);
}

int MPI_Comm_set_name(MPI_Comm comm, const char* name) {
  attached().names[comm] = std::string(name).substr(0, MPI_MAX_OBJECT_NAME - 1);
  return MPI_SUCCESS;
}

int MPI_Comm_get_name(MPI_Comm comm, char* name, int* length) {
  return set_result(length,
                    std::snprintf(name, MPI_MAX_OBJECT_NAME, "%s", attached().names[comm].c_str()));
}

int MPI_Info_create(MPI_Info* info) { return set_result(info, new ompi_info_t); }
int MPI_Info_dup(MPI_Info info, MPI_Info* copy) { return set_result(copy, new ompi_info_t(*info)); }

int MPI_Info_set(MPI_Info info, const char* key, const char* value) {
  info->values[key] = value;
  return MPI_SUCCESS;
}

int MPI_Info_delete(MPI_Info info, const char* key) {
  return info->values.erase(key) != 0 ? MPI_SUCCESS : MPI_ERR_INFO_NOKEY;
}

int MPI_Info_get(MPI_Info info, const char* key, int room, char* value, int* flag) {
  const bool has = info != MPI_INFO_ENV && info->values.contains(key);
  if (has) std::snprintf(value, room + 1, "%s", info->values[key].c_str());
  return set_result(flag, has ? 1 : 0);
}

int MPI_Info_get_nkeys(MPI_Info info, int* count) {
  return set_result(count, info == MPI_INFO_ENV ? 0 : static_cast<int>(info->values.size()));
}

int MPI_Info_free(MPI_Info* info) {
  delete *info;
  return set_result(info, MPI_INFO_NULL);
}

struct ompi_predefined_info_t {
} ompi_mpi_info_null, ompi_mpi_info_env;
