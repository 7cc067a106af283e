#include "assumptions.h"

#include <initializer_list>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "plain_call.h"
#include "tensormeta/meta/error.h"
#include "torch_api.h"
#include "watch.h"

namespace tensormeta::python {
namespace {

using ReadLink = Assumptions::Link;

// Finds each object of a run. `fail(holder, key, is_item, now, then, other)` raises for a
// difference: `other` is the object that this one used to be the same as, or has become, or else
// negative.
class Matcher {
 public:
  Matcher(const Assumptions& assumed, const py::function& same, const py::function& fail)
      : assumed_(assumed), same_(same), fail_(fail), found_(assumed.objects.size()) {}

  py::list Match(const py::dict& roots) {
    for (size_t i = 0; i < found_.size(); ++i) {
      if (assumed_.objects[i].is_root) found_[i] = assumed_.objects[i].object;
    }
    for (const auto [number, root] : roots) found_.at(number.cast<size_t>()) = Borrowed(root);

    auto read = assumed_.reads.begin();
    for (int holder = 0; std::cmp_less(holder, found_.size()); ++holder) {
      if (assumed_.objects[holder].is_container) MatchItems(holder);
      if (assumed_.objects[holder].is_called_plainly) MatchPlainCall(holder);
      for (; read != assumed_.reads.end() && read->holder == holder; ++read) {
        // A run inside a trace is part of that trace.
        Watch::ForEachOpen([&](Watch& watch) { watch.Read(found_[holder], read->name, ""); });
        const py::object now = ReadPlace(found_[holder], read->name).value;
        if (!Fits(read->link, now)) Fail(holder, read->name, false, read->link, now);
      }
    }
    if (any_moved_) CheckDistinct();
    py::list objects(found_.size());
    for (size_t i = 0; i < found_.size(); ++i) objects[i] = std::move(found_[i]);
    return objects;
  }

 private:
  bool Fits(const ReadLink& link, const py::object& now) {
    if (!now || !link.value) return now.is(link.value);
    if (link.object < 0) return now.is(link.value) || IsTrue(same_(now, link.value));
    py::object& found = found_[link.object];
    if (found) return found.is(now);
    const py::handle type = assumed_.objects[link.object].type;
    const bool is_traced = LoadedTorch() != nullptr && Py_IS_TYPE(now.ptr(), Torch().traced_type) &&
                           PyType_IsSubtype(AsType(type), Torch().tensor_type);
    if (!Py_IS_TYPE(now.ptr(), AsType(type)) && !is_traced) return false;
    found = now;
    any_moved_ = any_moved_ || !now.is(link.value);
    return true;
  }

  void MatchItems(int holder) {
    const Assumptions::Object& object = assumed_.objects[holder];
    const auto links = absl::MakeSpan(assumed_.items).subspan(object.first_item, object.item_count);
    const py::handle container = found_[holder];
    std::vector<py::object> now;
    if (PySet_Check(container.ptr())) {
      for (const ReadLink& link : links) now.push_back(link.value);
      if (!Holds(container, now)) FailContents(holder, links);
      return;
    }
    AppendItems(container, now);
    if (now.size() != links.size()) FailContents(holder, links);
    const bool is_dict = PyDict_Check(container.ptr());
    for (size_t i = 0; i < links.size(); ++i) {
      if (Fits(links[i], now[i])) continue;
      if (is_dict && i % 2 == 0) FailContents(holder, links);
      Fail(holder, is_dict ? now[i - 1] : py::int_(i), true, links[i], now[i]);
    }
  }

  void MatchPlainCall(int holder) {
    const py::handle module = found_[holder];
    Watch::ForEachOpen([&](Watch& watch) {
      for (const py::handle name : CallAttributes()) watch.Read(module, name, "");
    });
    const auto [name, usual] = ComplicationOf(module);
    if (name) Fail(holder, name, false, {Borrowed(usual)}, ReadPlace(module, name).value);
  }

  void CheckDistinct() {
    absl::flat_hash_map<PyObject*, int> numbers;
    for (int i = 0; std::cmp_less(i, found_.size()); ++i) {
      const Assumptions::Object& object = assumed_.objects[i];
      if (object.may_coincide) continue;
      const auto [first, is_new] = numbers.emplace(found_[i].ptr(), i);
      if (!is_new) fail_(i, py::none(), false, found_[i], object.object, first->second);
    }
  }

  void Fail(int holder, py::handle key, bool is_item, const ReadLink& link, py::handle now) {
    const bool was_shared = now && link.object >= 0 && found_[link.object];
    fail_(holder, key, is_item, OrAbsent(now), OrAbsent(link.value), was_shared ? link.object : -1);
    TM_FAIL(kGuard, "what the trace read from Python has changed");
  }

  void FailContents(int holder, absl::Span<const ReadLink> links) {
    py::list then;
    for (const ReadLink& link : links) then.append(link.value);
    Fail(holder, py::none(), true, {then}, found_[holder]);
  }

  const Assumptions& assumed_;
  const py::function& same_;
  const py::function& fail_;
  std::vector<py::object> found_;
  bool any_moved_ = false;
};

// A module often keeps its own trace, which must not keep the two alive.
int Traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!py::detail::is_holder_constructed(self)) return 0;
  const auto& assumed = py::cast<const Assumptions&>(py::handle(self));
  int status = 0;
  const auto visit_all = [&](std::initializer_list<py::handle> objects) {
    for (const py::handle object : objects) {
      if (object && status == 0) status = visit(object.ptr(), arg);
    }
  };
  for (const auto& object : assumed.objects) visit_all({object.object, object.type, object.key});
  for (const ReadLink& link : assumed.items) visit_all({link.value});
  for (const auto& read : assumed.reads) visit_all({read.name, read.link.value});
  return status;
}

}  // namespace

py::tuple Origin(const Assumptions& assumed, size_t number) {
  const Assumptions::Object& object = assumed.objects.at(number);
  return py::make_tuple(object.object, object.parent, object.key, object.is_item);
}

TM_BINDINGS(module) {
  using Self = const Assumptions&;
  const py::custom_type_setup collected([](PyHeapTypeObject* heap_type) {
    heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
    heap_type->ht_type.tp_traverse = Traverse;
  });
  py::class_<Assumptions>(module, "Assumptions", collected)
      .def("match", [](Self self, const py::dict& roots, const py::function& same,
                       const py::function& fail) { return Matcher(self, same, fail).Match(roots); })
      .def("origin", Origin);
}

}  // namespace tensormeta::python
