#include <algorithm>

#include "base/damaged.h"
#include "base/digest.h"
#include "trainer/classical/table.h"
#include "trainer/classical/tree.h"

namespace consilium::trainer {
namespace {

/// The share of a fit's time that goes to turning rows into columns, roughly.
constexpr double transpose_share = 0.1;

std::shared_ptr<uint8_t> columns_of(const Samples& samples, const fs::path& scratch, const ThreadPool& pool) {
  constexpr size_t block = 64;
  std::shared_ptr<uint8_t> table = allocate_table(samples.count * samples.features, scratch);
  const auto transpose = [&](size_t index) {
    const size_t first = index * block, count = std::min(block, samples.count - first);
    // The padding keeps rows whose length is a power of two out of each other's cache sets.
    const size_t features = samples.features, stride = features + 64, length = samples.count;
    std::vector<uint8_t> buffer(count * stride);
    uint8_t* const rows = buffer.data();
    for (size_t i = 0; i < count; ++i) samples.read(first + i, rows + i * stride);
    uint8_t* column = table.get() + first;
    for (size_t feature = 0; feature < features; ++feature, column += length)
      for (size_t i = 0; i < count; ++i) column[i] = rows[i * stride + feature];
  };
  pool.run((samples.count + block - 1) / block, transpose, 0, transpose_share);
  return table;
}

network::Arrays pack(const std::vector<Tree>& trees, int classes) {
  Tree all;
  std::vector<int32_t> roots;
  for (const Tree& tree : trees) {
    roots.push_back(static_cast<int32_t>(all.nodes.size()));
    for (TreeNode node : tree.nodes) {
      node.next += node.feature < 0 ? static_cast<int32_t>(all.shares.size() / classes) : roots.back();
      all.nodes.push_back(node);
    }
    all.shares.insert(all.shares.end(), tree.shares.begin(), tree.shares.end());
  }
  return {
      {{"roots",
        network::own_array(network::Element::Int32, {std::ssize(roots)}, std::string(bytes_of(roots)))},
       {"nodes", network::own_array(network::Element::Int32, {std::ssize(all.nodes), 3},
                                    std::string(bytes_of(all.nodes)))},
       {"shares", network::own_array(network::Element::Float32, {std::ssize(all.shares) / classes, classes},
                                     std::string(bytes_of(all.shares)))}}};
}

struct Forest {
  std::span<const int32_t> roots;
  std::span<const TreeNode> nodes;
  std::span<const float> shares;
};

Forest unpack(const Learned& model, int64_t features) {
  const Forest forest{
      values_of<int32_t>(network::tensor_of(model.arrays, "roots", network::Element::Int32, model.path)),
      values_of<TreeNode>(network::tensor_of(model.arrays, "nodes", network::Element::Int32, model.path)),
      values_of<float>(network::tensor_of(model.arrays, "shares", network::Element::Float32, model.path))};
  const int64_t nodes = std::ssize(forest.nodes), leaves = std::ssize(forest.shares) / model.about.classes;
  bool sound = !forest.roots.empty();
  for (const int32_t root : forest.roots) sound &= root >= 0 && root < nodes;
  for (int64_t i = 0; i < nodes; ++i) {
    const auto [feature, threshold, next] = forest.nodes[i];
    sound &= feature < 0 ? next >= 0 && next < leaves : feature < features && next > i && next < nodes - 1;
  }
  if (!sound) throw Damaged(model.path.string() + " is damaged: a tree leads nowhere");
  return forest;
}

}  // namespace

network::Arrays fit_forest(const TrainingSet& training_set, const ThreadPool& pool) {
  const std::shared_ptr<uint8_t> columns = columns_of(training_set.samples, training_set.scratch, pool);
  std::vector<Tree> trees(training_set.settings.trees);
  const bool has_findings = training_set.targets.link() == targets::Link::sigmoid;
  const std::vector<float> means = has_findings ? prevalences(training_set.targets) : std::vector<float>();
  const auto grow = [&](size_t i) {
    trees[i] = grow_tree(training_set, columns.get(), means, training_set.key.with(i));
  };
  pool.run(trees.size(), grow, transpose_share, 1);
  return pack(trees, training_set.targets.width());
}

std::vector<float> predict_forest(const Learned& model, const Samples& samples, const ThreadPool& pool) {
  const Forest forest = unpack(model, samples.features);
  const size_t classes = model.about.classes;
  std::vector<float> scores(samples.count * classes);
  pool.run(samples.count, [&](size_t row) {
    std::vector<uint8_t> values(samples.features);
    samples.read(row, values.data());
    std::vector<double> sums(classes);
    for (const int32_t root : forest.roots) {
      TreeNode node = forest.nodes[root];
      while (node.feature >= 0) node = forest.nodes[node.next + (values[node.feature] > node.threshold)];
      for (size_t c = 0; c < classes; ++c) sums[c] += forest.shares[node.next * classes + c];
    }
    for (size_t c = 0; c < classes; ++c)
      scores[row * classes + c] = static_cast<float>(sums[c] / forest.roots.size());
  });
  return scores;
}

}  // namespace consilium::trainer
