#include "network/tensors/pickle.h"

#include <cstring>
#include <unordered_map>

namespace consilium::network {
namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

/// Values and references to them. The largest backbone's state dict needs under a fiftieth of this.
constexpr size_t most_parts = 8'000'000;

void require(bool sound) {
  if (!sound) throw Unreadable("its pickle is damaged");
}

/// Python's stack machine. The opcodes are those of Lib/pickletools.py.
class Unpickler {
 public:
  Unpickler(Cursor& cursor, std::deque<PickleValue>& values) : in_(cursor), values_(values) {}

  const PickleValue& run() {
    for (char code = in_.read<char>(); code != '.'; code = in_.read<char>()) {
      spend(1);
      require(scalar(code) || container(code) || object(code) || bookkeeping(code));
    }
    return *pop();
  }

 private:
  bool scalar(char code) {
    // clang-format off
    switch (code) {
      case 'N': return push({});
      case 'G': in_.skip(sizeof(double)); return push({});
      case '\x88': return push({Kind::Integer, 1});
      case '\x89': return push({Kind::Integer, 0});
      case 'K': return push({Kind::Integer, in_.read<uint8_t>()});
      case 'M': return push({Kind::Integer, in_.read<uint16_t>()});
      case 'J': return push({Kind::Integer, in_.read<int32_t>()});
      case '\x8a': return push_long(counted<uint8_t>());
      case '\x8b': return push_long(counted<uint32_t>());
      case 'U': case 'C': case '\x8c': return push({Kind::Text, 0, counted<uint8_t>()});
      case 'T': case 'B': case 'X': return push({Kind::Text, 0, counted<uint32_t>()});
      case '\x8d': case '\x8e': case '\x96': return push({Kind::Text, 0, counted<uint64_t>()});
      default: return false;
    }
    // clang-format on
  }

  bool container(char code) {
    // clang-format off
    switch (code) {
      case ')': case ']': case '\x8f': return push({Kind::Sequence});
      case '}': return push({Kind::Dictionary});
      case '\x85': case '\x86': case '\x87': return push({Kind::Sequence, 0, {}, pop_items(code - '\x84')});
      case 't': case 'l': case '\x91': return push({Kind::Sequence, 0, {}, pop_to_mark()});
      case 'a': return extend(pop_items(1));
      case 's': return extend(pop_items(2));
      case 'e': case 'u': case '\x90': return extend(pop_to_mark());
      default: return false;
    }
    // clang-format on
  }

  bool object(char code) {
    // clang-format off
    switch (code) {
      case 'c': line(); return push({Kind::Name, 0, line()});
      case '\x93': return push({Kind::Name, 0, pop_items(2)[1]->text});
      case 'R': case '\x81': return push_call(pop_items(2));
      case '\x92': return push_call(pop_items(3));
      case 'Q': return push({Kind::Persistent, 0, {}, copy(*pop())});
      case 'b': pop(); return true;  // An object's attributes hold no part of a state dict.
      default: return false;
    }
    // clang-format on
  }

  bool bookkeeping(char code) {
    // clang-format off
    switch (code) {
      case '\x80': in_.skip(1); break;
      case '\x95': in_.skip(sizeof(uint64_t)); break;
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': pop_to_mark(); break;
      case 'q': remember(in_.read<uint8_t>()); break;
      case 'r': remember(in_.read<uint32_t>()); break;
      case '\x94': remember(memo_.size()); break;
      case 'h': recall(in_.read<uint8_t>()); break;
      case 'j': recall(in_.read<uint32_t>()); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  bool push(PickleValue value) {
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  bool push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) return push({});
    int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return push({Kind::Integer, value});
  }

  bool push_call(const Items& parts) {
    const PickleValue &callee = *parts[0], &arguments = *parts[1];
    if (callee.text != "OrderedDict") return push({Kind::Call, 0, callee.text, copy(arguments)});
    push({Kind::Dictionary});
    // Python 2 passes the items as a list of pairs.
    if (!arguments.items.empty())
      for (const PickleValue* pair : copy(*arguments.items[0])) extend(copy(*pair));
    return true;
  }

  bool extend(const Items& items) {
    top()->items.insert(top()->items.end(), items.begin(), items.end());
    return true;
  }

  PickleValue* top() {
    require(!stack_.empty());
    return stack_.back();
  }

  const PickleValue* pop() { return pop_items(1)[0]; }

  Items pop_items(size_t count) {
    require(count <= stack_.size());
    Items items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    require(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_items(count);
  }

  void remember(size_t index) { memo_[index] = top(); }

  void recall(size_t index) {
    require(memo_.contains(index));
    stack_.push_back(memo_[index]);
  }

  Items copy(const PickleValue& value) {
    spend(value.items.size());
    return value.items;
  }

  void spend(size_t parts) {
    spent_ += parts;
    if (spent_ > most_parts) throw Unreadable("its pickle has too many parts for a state dict");
  }

  template <class Count>
  std::string_view counted() {
    return in_.take(in_.read<Count>());
  }

  std::string_view line() {
    const std::string_view text = in_.take(in_.rest().find('\n'));
    in_.skip(1);
    return text;
  }

  Cursor& in_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<size_t, PickleValue*> memo_;
  size_t spent_ = 0;
};

}  // namespace

const PickleValue& unpickle(Cursor& cursor, std::deque<PickleValue>& values) {
  return Unpickler(cursor, values).run();
}

}  // namespace consilium::network
