#include "runtime/sonata/hdf5.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <system_error>

#include "runtime/formats/input_file.h"
#include "runtime/support/host.h"

#ifdef NNM_HDF5_LIBRARY
#include <hdf5.h>

// The library's constants would otherwise call it.
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN
/// One of the library's functions or variables, with the type that its header gives.
#define H5(name)                                                                       \
  (*[] {                                                                               \
    static const auto found = reinterpret_cast<decltype(&(name))>(find_symbol(#name)); \
    return found;                                                                      \
  }())

namespace nnm::runtime::hdf5 {
namespace {

void* library() {
  static void* const loaded = [] {
    const std::filesystem::path path = NNM_HDF5_LIBRARY;
    for (const std::filesystem::path& candidate : {path.filename(), path})
      if (void* handle = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL)) return handle;
    throw Error(Error::Cause::Run, {}, "no-hdf5", fmt::format("SONATA files need HDF5, but {}", dlerror()),
                fmt::format("install the package that has `{}`", path.filename().string()));
  }();
  return loaded;
}

void* find_symbol(const char* name) {
  if (void* found = dlsym(library(), name)) return found;
  throw Error(Error::Cause::Run, {}, "no-hdf5", fmt::format("this HDF5 library lacks `{}`", name));
}

/// A thread's turn with the library, which may have been built without locks of its own.
class Turn {
 public:
  Turn() {
    thread_local bool is_ready = false;
    if (is_ready) return;
    // Its handler crashes on a file that could not be closed.
    H5(H5dont_atexit)();
    H5(H5open)();
    H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
    is_ready = true;
  }

 private:
  static inline std::recursive_mutex mutex;
  std::scoped_lock<std::recursive_mutex> lock_{mutex};
};

class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() {
    const Turn turn;
    H5(H5Idec_ref)(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// What the library says of the deepest cause of its latest failure.
std::string last_cause() {
  std::string cause;
  const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  constexpr std::string_view mark = "errno = ";
  const size_t number = cause.find(mark);
  return number == std::string::npos ? cause : std::generic_category().message(std::atoi(&cause[number + mark.size()]));
}

hid_t native(Type type) {
  switch (type) {
    case Type::Uint32: return H5(H5T_NATIVE_UINT32_g);
    case Type::Uint64: return H5(H5T_NATIVE_UINT64_g);
    case Type::Float32: return H5(H5T_NATIVE_FLOAT_g);
    default: return H5(H5T_NATIVE_DOUBLE_g);
  }
}

struct Place {
  std::string file, path;
  bool is_written = false;

  [[noreturn]] void refuse(std::string_view cause, std::string advice = {}) const {
    if (is_written)
      throw Error(Error::Cause::Run, {}, "cannot-write", fmt::format("cannot write `{}`: {}", file, cause));
    throw Error(Error::Cause::Model, {}, "bad-file",
                fmt::format("`{}`{}: {}", file, path.empty() ? "" : fmt::format(", at `{}`", path), cause),
                std::move(advice));
  }
  template <class Status>
  Status check(Status status) const {
    if (status < 0) refuse(is_written ? last_cause() : "HDF5 cannot read this: " + last_cause());
    return status;
  }
};

class OpenObject final : public Object {
 public:
  OpenObject(Place place, hid_t id) : place_(std::move(place)), id_(check(id)) {}

  Kind kind() const override {
    const Turn turn;
    const H5I_type_t what = H5(H5Iget_type)(id_);
    if (what != H5I_DATASET) return what == H5I_FILE || what == H5I_GROUP ? Kind::Group : Kind::Other;
    const H5T_class_t type = H5(H5Tget_class)(Id(check(H5(H5Dget_type)(id_))));
    if (type == H5T_STRING) return Kind::Texts;
    return type == H5T_INTEGER || type == H5T_FLOAT || type == H5T_ENUM ? Kind::Numbers : Kind::Other;
  }

  [[noreturn]] void refuse(std::string_view cause, std::string advice = {}) const override {
    place_.refuse(cause, std::move(advice));
  }

  std::optional<std::string> text_attribute(const char* name) const override {
    const Turn turn;
    if (check(H5(H5Aexists)(id_, name)) == 0) return std::nullopt;
    const Id attribute(check(H5(H5Aopen)(id_, name, H5P_DEFAULT)));
    const Id type(check(H5(H5Aget_type)(attribute))), space(check(H5(H5Aget_space)(attribute)));
    if (H5(H5Tget_class)(type) != H5T_STRING || H5(H5Sget_simple_extent_npoints)(space) != 1)
      refuse(fmt::format("the attribute `{}` is not one piece of text", name));
    return read_texts(type, 1, [&](void* into) { return H5(H5Aread)(attribute, type, into); }).front();
  }

  std::vector<std::string> names() const override {
    const Turn turn;
    require(Kind::Group, "a group");
    H5G_info_t info;
    check(H5(H5Gget_info)(id_, &info));
    std::vector<std::string> all;
    for (hsize_t index = 0; index < info.nlinks; ++index) {
      const auto fetch = [&](char* into, size_t room) {
        return check(H5(H5Lget_name_by_idx)(id_, ".", H5_INDEX_NAME, H5_ITER_INC, index, into, room, H5P_DEFAULT));
      };
      std::string& name = all.emplace_back(fetch(nullptr, 0), ' ');
      fetch(name.data(), name.size() + 1);
    }
    return all;
  }

  Handle find(const std::string& name) const override {
    const Turn turn;
    require(Kind::Group, "a group");
    if (H5(H5Lexists)(id_, name.c_str(), H5P_DEFAULT) <= 0) return nullptr;
    return member(name, H5(H5Oopen)(id_, name.c_str(), H5P_DEFAULT));
  }

  std::vector<int64_t> shape() const override {
    const Turn turn;
    const std::vector<hsize_t> lengths = extents();
    return {lengths.begin(), lengths.end()};
  }

  std::vector<double> numbers(int64_t first, int64_t count) const override {
    const Turn turn;
    require(Kind::Numbers, "numbers");
    std::vector<hsize_t> lengths = extents();
    if (lengths.empty()) refuse("this should be an array");
    lengths[0] = std::min<hsize_t>(count, lengths[0] - std::min<hsize_t>(first, lengths[0]));
    double elements = 1;
    for (const hsize_t length : lengths) elements *= static_cast<double>(length);
    require_room(elements * sizeof(double));
    std::vector<double> values(static_cast<size_t>(elements));
    if (!values.empty()) transfer(H5(H5Dread), native(Type::Float64), first, lengths, values.data());
    return values;
  }

  std::vector<std::string> texts() const override {
    const Turn turn;
    require(Kind::Texts, "text");
    const std::vector<hsize_t> lengths = extents();
    if (lengths.size() != 1) refuse("text can have only one axis");
    const Id type(check(H5(H5Dget_type)(id_)));
    return read_texts(type, lengths[0],
                      [&](void* into) { return H5(H5Dread)(id_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into); });
  }

  Handle add_group(const std::string& name) override {
    const Turn turn;
    return member(name, H5(H5Gcreate2)(id_, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }

  Handle add_dataset(const std::string& name, Type type, int64_t chunk_rows, std::optional<int64_t> columns) override {
    const Turn turn;
    constexpr hsize_t widest_chunk = 1 << 16;
    const int rank = columns ? 2 : 1;
    const auto width = static_cast<hsize_t>(columns.value_or(0));
    const std::array<hsize_t, 2> lengths{0, width}, limits{H5S_UNLIMITED, width > 0 ? width : H5S_UNLIMITED},
        chunk{static_cast<hsize_t>(chunk_rows), std::clamp<hsize_t>(width, 1, widest_chunk)};
    const Id space(check(H5(H5Screate_simple)(rank, lengths.data(), limits.data())));
    const Id layout(check(H5(H5Pcreate)(H5(H5P_CLS_DATASET_CREATE_ID_g))));
    check(H5(H5Pset_chunk)(layout, rank, chunk.data()));
    // So that a model and a seed give the same bytes.
    check(H5(H5Pset_obj_track_times)(layout, false));
    return member(name, H5(H5Dcreate2)(id_, name.c_str(), native(type), space, H5P_DEFAULT, layout, H5P_DEFAULT));
  }

  void link(const std::string& name, const std::string& second_name) override {
    const Turn turn;
    check(H5(H5Lcreate_hard)(id_, name.c_str(), id_, second_name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  }

  void write(int64_t first, int64_t count, const void* rows) override {
    const Turn turn;
    std::vector<hsize_t> lengths = extents();
    lengths[0] = first + count;
    check(H5(H5Dset_extent)(id_, lengths.data()));
    lengths[0] = count;
    if (std::ranges::count(lengths, 0) == 0)
      transfer(H5(H5Dwrite), Id(check(H5(H5Dget_type)(id_))), first, lengths, rows);
  }

  void set_text(const char* attribute, const std::string& text) override {
    const Turn turn;
    const Id type(check(H5(H5Tcopy)(H5(H5T_C_S1_g))));
    check(H5(H5Tset_size)(type, H5T_VARIABLE));
    check(H5(H5Tset_cset)(type, H5T_CSET_UTF8));
    const char* letters = text.c_str();
    set(attribute, type, 1, static_cast<const void*>(&letters));
  }

  void set_numbers(const char* attribute, std::span<const uint32_t> numbers) override {
    const Turn turn;
    set(attribute, native(Type::Uint32), numbers.size(), numbers.data());
  }

  void set_choice(const char* attribute, std::span<const char* const> choices, uint8_t chosen) override {
    const Turn turn;
    const Id type(check(H5(H5Tenum_create)(H5(H5T_NATIVE_UINT8_g))));
    uint8_t value = 0;
    for (const char* choice : choices) {
      check(H5(H5Tenum_insert)(type, choice, &value));
      ++value;
    }
    set(attribute, type, 1, &chosen);
  }

  void flush() override {
    const Turn turn;
    check(H5(H5Fflush)(id_, H5F_SCOPE_LOCAL));
  }

 private:
  template <class Status>
  Status check(Status status) const {
    return place_.check(status);
  }

  void require(Kind wanted, std::string_view what) const {
    if (kind() != wanted) refuse(fmt::format("this should be {}", what));
  }

  void require_room(double bytes) const {
    require_memory(bytes, fmt::format("reading `{}` of `{}`", place_.path, place_.file), Error::Cause::Model);
  }

  Handle member(const std::string& name, hid_t id) const {
    return std::make_shared<OpenObject>(Place{place_.file, place_.path + "/" + name, place_.is_written}, id);
  }

  std::vector<hsize_t> extents() const {
    if (kind() == Kind::Group) refuse("this should be a dataset");
    const Id space(check(H5(H5Dget_space)(id_)));
    std::vector<hsize_t> lengths(check(H5(H5Sget_simple_extent_ndims)(space)));
    check(H5(H5Sget_simple_extent_dims)(space, lengths.data(), nullptr));
    return lengths;
  }

  template <class Function, class Pointer>
  void transfer(Function function, hid_t type, int64_t first, const std::vector<hsize_t>& lengths, Pointer data) const {
    std::vector<hsize_t> start(lengths.size());
    start[0] = first;
    const Id in_file(check(H5(H5Dget_space)(id_)));
    check(H5(H5Sselect_hyperslab)(in_file, H5S_SELECT_SET, start.data(), nullptr, lengths.data(), nullptr));
    const Id in_memory(check(H5(H5Screate_simple)(static_cast<int>(lengths.size()), lengths.data(), nullptr)));
    check(function(id_, type, in_memory, in_file, H5P_DEFAULT, data));
  }

  template <class Read>
  std::vector<std::string> read_texts(hid_t type, size_t count, Read read) const {
    const size_t width = H5(H5Tget_size)(type);
    require_room(static_cast<double>(count) * static_cast<double>(2 * width + sizeof(std::string)));
    std::vector<std::string> all;
    if (check(H5(H5Tis_variable_str)(type)) != 0) {
      std::vector<char*> pointers(count);
      if (count > 0) check(read(static_cast<void*>(pointers.data())));
      for (char* text : pointers) {
        all.emplace_back(text != nullptr ? text : "");
        H5(H5free_memory)(text);
      }
      return all;
    }
    std::string bytes(count * width, '\0');
    check(read(bytes.data()));
    for (size_t index = 0; index < count; ++index) {
      std::string& text = all.emplace_back(&bytes[index * width], strnlen(&bytes[index * width], width));
      text.erase(text.find_last_not_of(' ') + 1);
    }
    return all;
  }

  void set(const char* name, hid_t type, hsize_t count, const void* values) {
    const Id space(check(count == 1 ? H5(H5Screate)(H5S_SCALAR) : H5(H5Screate_simple)(1, &count, nullptr)));
    const Id attribute(check(H5(H5Acreate2)(id_, name, type, space, H5P_DEFAULT, H5P_DEFAULT)));
    check(H5(H5Awrite)(attribute, type, values));
  }

  Place place_;
  Id id_;
};

Handle open_file(const std::filesystem::path& path, bool is_written) {
  const Turn turn;
  const Place place{path.string(), "", is_written};
  const Id access(place.check(H5(H5Pcreate)(H5(H5P_CLS_FILE_ACCESS_ID_g))));
#if H5_VERSION_GE(1, 10, 7) && (!H5_VERSION_GE(1, 12, 0) || H5_VERSION_GE(1, 12, 1))
  // Locks fail on many clusters, and would keep a run from replacing a file that a notebook has open.
  place.check(H5(H5Pset_file_locking)(access, false, true));
#endif
  return std::make_shared<OpenObject>(place, is_written
                                                 ? H5(H5Fcreate)(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)
                                                 : H5(H5Fopen)(path.c_str(), H5F_ACC_RDONLY, access));
}

}  // namespace

void require_library() { library(); }

Handle open(const std::filesystem::path& path) {
  formats::InputFile file(path);
  if (file.is_compressed()) file.refuse("this file is gzipped", "HDF5 files must be unpacked first");
  return open_file(path, false);
}

Handle create(const std::filesystem::path& path) { return open_file(path, true); }

}  // namespace nnm::runtime::hdf5

#else

namespace nnm::runtime::hdf5 {

void require_library() {
  throw Error(Error::Cause::Run, {}, "no-hdf5", "SONATA files need HDF5, and this NNM was built without it",
              "install HDF5's headers, and build NNM again");
}

Handle open(const std::filesystem::path& /*path*/) { return require_library(), nullptr; }
Handle create(const std::filesystem::path& /*path*/) { return require_library(), nullptr; }

}  // namespace nnm::runtime::hdf5

#endif
