#include "evaluation/dataset.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::evaluation {

Dataset read_dataset(const std::string& file) {
  const std::string text = read_file(file);
  if (text.starts_with("\x1f\x8b")) {
    throw Error{fmt::format("{} is compressed; unpack it with gunzip first.", file)};
  }
  Dataset dataset{.file = file};
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    json::value record;
    try {
      record = parse_json(line, file);
    } catch (const Error&) {
      record = nullptr;
    }
    if (!record.is_object()) {
      throw Error{fmt::format(
          "{}:{}: not a JSON object. A data set is UTF-8, with one object a line.", file, number)};
    }
    dataset.records.push_back(std::move(record));
    dataset.lines.push_back(number);
  }
  if (dataset.records.empty()) throw Error{fmt::format("{} holds no records.", file)};
  return dataset;
}

std::vector<std::string> keep_labelled(Dataset& dataset, const Task& task) {
  std::vector<std::string> truth;
  Dataset kept{.file = dataset.file};
  for (std::size_t index = 0; index < dataset.records.size(); ++index) {
    try {
      auto label = task.label(dataset.records[index]);
      if (!label) continue;
      truth.push_back(std::move(*label));
    } catch (const Error& error) {
      throw Error{fmt::format("{}:{}: {}", dataset.file, dataset.lines[index], error.what())};
    }
    kept.records.push_back(std::move(dataset.records[index]));
    kept.lines.push_back(dataset.lines[index]);
  }
  if (truth.empty()) {
    throw Error{fmt::format("{}: no record has a label for the task '{}'.", kept.file, task.name)};
  }
  if (const auto left_out = dataset.records.size() - truth.size(); left_out > 0) {
    log::warn(fmt::format("Left out {} with no label for the task '{}'.",
                          count_of(left_out, "record"), task.name));
  }
  dataset = std::move(kept);
  return truth;
}

std::string answer_lines(const Dataset& dataset, const std::vector<std::string>& truth,
                         const std::vector<std::vector<std::string>>& repeats) {
  std::string lines;
  for (std::size_t index = 0; index < truth.size(); ++index) {
    json::array answers;
    for (const auto& repeat : repeats) answers.emplace_back(repeat[index]);
    lines += json::serialize(json::object{
        {"line", dataset.lines[index]}, {"label", truth[index]}, {"answers", std::move(answers)}});
    lines += '\n';
  }
  return lines;
}

}  // namespace flaky::evaluation
