#include "network/operators/aten/program.h"

#include "network/operators/words.h"

namespace consilium::network {
namespace {

Program read_parameters(WordReader& reader) {
  Program program;
  if (reader.rest.empty()) return program;
  reader(program.path_length);
  reader(program.parameters);
  return program;
}

}  // namespace

std::string describe(Program program) {
  WordWriter writer;
  writer(program.path_length);
  writer(program.parameters);
  writer(program.calls);
  return std::move(writer.text);
}

Program parse_program(std::string_view text) {
  WordReader reader{text};
  Program program = read_parameters(reader);
  if (!text.empty()) reader(program.calls);
  require_sound(reader.rest.empty());
  return program;
}

Program parse_parameters(std::string_view text) {
  WordReader reader{text};
  return read_parameters(reader);
}

std::vector<TensorType> types_of(const Program& program, const Shapes& inputs) {
  std::vector<TensorType> types;
  for (const Shape& shape : inputs)
    types.push_back({Holds::Real, {-1, shape.height, shape.width, shape.channels}});
  for (const Program::Stored& parameter : program.parameters) types.push_back({Holds::Real, parameter.shape});
  for (const AtenCall& call : program.calls)
    types.insert(types.end(), call.results.begin(), call.results.end());
  return types;
}

}  // namespace consilium::network
