#include <array>
#include <string>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

struct Kind {
  const char* name;
  // The rows of the weights, for a hidden size of 5.
  int rows;
  bool has_cell_state;
};
constexpr std::array<Kind, 4> kKinds = {
    {{"rnn_tanh", 5, false}, {"rnn_relu", 5, false}, {"gru", 15, false}, {"lstm", 20, true}}};

std::string State(const Kind& kind, const char* shape) {
  return kind.has_cell_state ? Text("(", shape, ", ", shape, ")") : shape;
}

// Small, so that no gate saturates.
std::string Weights(const Kind& kind, int features, bool biases) {
  const std::string bias = Text(", [", kind.rows, "]");
  return Text("[", kind.rows, ",", features, "]{-1..1}, [", kind.rows, ",5]{-1..1}",
              biases ? bias + bias : "");
}

}  // namespace

TM_OPINFOS(recurrent) {
  for (const Kind& kind : kKinds) {
    const std::string plain = Weights(kind, 4, false);
    const std::string biased = Weights(kind, 4, true);
    const std::string state = State(kind, "[3,5]");
    Info(Text(kind.name, "_cell"))
        .Samples({Text("[3,4], ", state, ", ", biased), Text("[3,4], ", state, ", ", plain)})
        .Error(kRuntime, Text("[3,6], ", state, ", ", plain), "w_ih must have shape")
        .Error(kRuntime, Text("[2,4], ", state, ", ", plain), "the state must have shape")
        .Error(kIndex, Text("[4], ", state, ", ", plain), "[batch, features]")
        .Tolerance(10);

    const std::string one =
        Text(State(kind, "[1,3,5]"), ", (", biased, "), True, 1, 0.0, False, False");
    const std::string two = State(kind, "[2,3,5]");
    Info(kind.name)
        .Samples({Text("[7,3,4], ", one, ", False"), Text("[3,7,4], ", one, ", True"),
                  Text("[7,3,4], ", two, ", (", plain, ", ", plain,
                       "), False, 1, 0.0, False, True, False"),
                  Text("[7,3,4], ", two, ", (", plain, ", ", Weights(kind, 5, false),
                       "), False, 2, 0.0|0.5, True, False, False"),
                  Text("[8,4], int64[3]{fixed}=(3,3,2), ", one)})
        .Error(kRuntime, Text("[0,3,4], ", one, ", False"), "must not be empty");
  }
  Info("gru_cell")
      .Error(kRuntime, "int64[3,4], int64[3,5], int64[15,4], int64[15,5]", "must be floating");
  Info("lstm_cell").Error(kRuntime, "[3,4], ([3,5]), [20,4], [20,5]", "and the cell state");
  Info("lstm").Samples(
      {"[7,3,4], ([1,3,2], [1,3,5]), ([20,4], [20,2], [2,5]), False, 1, 0.0, False, False, False"});
  const char* const rest = "False, 1, 0.0, False, False";
  Info("gru")
      .Error(kRuntime, Text("[7,3,6], [1,3,5], ([15,4], [15,5]), ", rest, ", False"),
             "weight for the input")
      .Error(
          kRuntime,
          "[7,3,5], [2,3,5], ([15,5], [15,5], [15,5], [15,5]), False, 2, 1.5, True, False, False",
          "between 0 and 1")

      .Error(kRuntime, Text("[7,3,4], [1,3,5], ([15,4], [15,5], [15]), ", rest, ", False"),
             "must hold 2")
      .Error(kRuntime, "[7,3,4], [1,3,5], ([15,4], [15,5]), False, 3, 0.0, False, False, False",
             "num_layers")
      .Error(kRuntime, Text("[8,4], [3], [1,3,5], ([15,4], [15,5]), ", rest), "int64 vector");

  for (const char* name : {"rnn_tanh", "rnn_relu", "gru", "lstm"}) {
    Info(name).Skip("near-miss | size-1 | random | mixed | 0-d | empty",
                    "eager leaves its checks to torch.nn, and may crash without them");
    Info(name).Skip("long", "the executor would take thousands of trips, each in Python");
  }
  for (const char* name : {"gru", "lstm"}) {
    Info(name).Skip("symbolic [1,4]", "eager crashes on weights with fewer rows than gates");
  }
}

}  // namespace tensormeta::opinfo
