#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/images/preprocess.h"
#include "network/network.h"
#include "study/fits/columns.h"
#include "targets/targets.h"

namespace consilium::study {

/// Part of every fit's key. Raise it with any change that alters results.
inline constexpr int numerics_version = 1;

/// Each range is symmetric about no change, and drawn uniformly.
struct Augment {
  float rotate = 0;      ///< Degrees.
  float shift = 0;       ///< Share of each side.
  float zoom = 0;        ///< Scale within 1 ± zoom, drawn for each axis.
  float shear = 0;       ///< Degrees.
  float crop = 0;        ///< A random window that lacks up to this share of each side, stretched to size.
  float brightness = 0;  ///< Added to the grey value in [0, 1]: a channel shift on a grey image.
  bool hflip = false, vflip = false;
  std::string fill = "black";  ///< Or "nearest": what lies outside the image.
  /// 0: fresh draws each epoch. N: every epoch holds each image as it is and in N fixed augmented copies.
  int copies = 0;
  float contrast = 0;  ///< Distances from mid grey are scaled within 1 ± contrast.
  float gamma = 0;     ///< Grey values are raised to a power between 1 / (1 + gamma) and 1 + gamma.
  float noise = 0;     ///< Gaussian, with a deviation from 0 up to this.
  float erase = 0;     ///< A black rectangle covers from 0 up to this share of the area.
  bool operator==(const Augment&) const = default;
};

/// A model that a fit hands out.
struct Output {
  std::string model;
  /// After this many epochs of the member, over all its phases. 0: when the fit ends, with the best weights
  /// restored if it stops early. An epoch that early stopping never reaches gets that last state too.
  int epoch = 0;
  /// False for the state that only starts the next phase: it is saved and makes no predictions.
  bool predicts = true;
};

/// How one phase trains.
struct Recipe {
  int first_epoch = 0;  ///< The epochs of earlier phases.
  int epochs = 1;
  int batch = 32;
  std::string optimizer = "adam";  ///< "adam", "adamw", "adamax" or "sgd", as PyTorch defines them.
  float lr = 1e-3F, weight_decay = 0, momentum = 0.9F;
  /// Or "cosine", which starts again `cycles` times, at epoch boundaries.
  std::string schedule = "constant";
  int cycles = 1;                      ///< Cycle c ends after epoch (c + 1) * epochs / cycles of the phase.
  float lr_decay = 1;                  ///< A further factor for each epoch.
  std::string loss = "cross-entropy";  ///< In targets::Losses.
  float focal_gamma = 0;               ///< 0: the loss has no focus.
  bool class_weights = false;          ///< See loss_weights().
  bool oversample = false;
  bool freeze_batch_norm = false;  ///< In the trunks: statistics, weight and bias stay as they are.
  int patience = 0;                ///< Epochs without a lower validation loss before stopping. 0: never.
  int replicas = 0;                ///< 0: the plan chooses.
  Augment augment;
  float warmup = 0;                    ///< Epochs of the phase over which a further factor rises from 0 to 1.
  float clip_norm = 0;                 ///< The longest that all gradients together may be. 0: any.
  float layer_decay = 1;               ///< A factor on the rate for each of network::depths_below_head().
  bool decay_norms_and_biases = true;  ///< False spares them, layer scales and embeddings the weight decay.
  std::string balance = "none";        ///< Or "source": see image_weights().
  float negative_gamma = 0, margin = 0;  ///< As in targets::LossShape.
};

/// Where a trunk's first values come from.
struct TrunkWeights {
  /// A published state dict or, if `is_model`, a model file relative to the run folder. Empty: random.
  /// read_state_dict() reads the first kind, and read_model() the second.
  std::string file;
  bool is_model = false;
  /// Equal for equal values: the file's digest, the key of the fit that makes it, or (seed, architecture).
  /// Random values are drawn from it.
  std::string identity;
};

/// The classifier of a network whose trunks are frozen is solved for, and not trained by steps.
struct Probe {
  float penalty = 0;  ///< 0: chosen on the validation rows.
};

struct NeuralFit {
  int network = 0;                    ///< In Job::networks.
  std::vector<TrunkWeights> weights;  ///< For each trunk.
  /// The previous phase's model file, relative to the run folder, which gives every first value. `weights`
  /// then only names the frozen layers' values: they keep their identity if no earlier phase trained them.
  std::string start;
  Recipe recipe;
  std::optional<Probe> probe;
};

struct ClassicalFit {
  std::string kind;  ///< "knn" or "forest".
  bool pixels = true, histogram = false;
  float mask_centre = 0;  ///< Share of each side that is blacked out in the middle.
  int neighbours = 2;
  int trees = 100, min_leaf = 1, min_split = 2;
  int max_samples = 0;  ///< The most rows that a tree draws. 0: as many as there are.
};

/// Training one (member, fold, phase).
struct Fit {
  std::string key;  ///< A digest of all that decides its result.
  std::string member;
  int fold = 0, phase = 0;
  uint64_t seed = 0;
  int height = 0, width = 0;  ///< Of its images.
  int positive = -1;          ///< A class to tell from the rest, as labels 1 and 0. -1: all classes.
  std::vector<int> needs;     ///< Earlier fits, in Job::fits, whose model files it reads.
  std::vector<Output> outputs;
  int test_augment = 0;  ///< Augmented examples that are averaged with the plain one in saved predictions.
  std::optional<NeuralFit> neural;  ///< Exactly one of these two is set.
  std::optional<ClassicalFit> classical;
  data::Preprocess preprocess;
};

/// Images by their position in the job, ascending.
struct FoldRows {
  std::vector<int> train, validation, test;
};

/// Settings that change speed and rounding, never what is computed.
struct Resources {
  std::string device = "auto";             ///< Or "cpu", "cuda".
  std::string precision = "auto";          ///< Or "bf16", "fp32".
  int threads = 0;                         ///< For each worker. 0: its share of the node's cores.
  bool share = true;                       ///< Whether fits share frozen features.
  int64_t cache_bytes = int64_t{4} << 30;  ///< The most that frozen features take up in the scratch folder.
  int members_per_gpu = 0;                 ///< 0: as many as pay and fit.
  bool cuda_graphs = true;
  double checkpoint_seconds = 300;
  double frozen_seconds = 600;  ///< How long a rank may be silent before the job restarts.
};

/// One study's training, as the launcher hands it to the workers.
struct Job {
  std::string name;
  fs::path run;                      ///< The run folder.
  fs::path scratch;                  ///< Pixels, features and checkpoints. Removed when the run is finished.
  targets::Targets targets;          ///< For each image.
  std::vector<uint64_t> image_keys;  ///< For each image: names it in random draws.
  std::string data_digest;           ///< Of the images, in their order.
  std::vector<FoldRows> folds;
  std::vector<network::Network> networks;
  std::vector<Fit> fits;          ///< All of them, finished ones too.
  std::vector<std::string> lost;  ///< Keys of fits that count as unfinished although they have a result.
  std::vector<int> sources;       ///< For each image, a number for its source.
  Columns columns;                ///< The clinical inputs that any member takes.
};

/// All that one start of the workers does.
struct Work {
  fs::path folder;  ///< Gets events.jsonl.
  Resources resources;
  std::vector<Job> jobs;
};

void write_work(const fs::path& path, const Work& work);
Work read_work(const fs::path& path);

/// Every image of the job at one size: height x width bytes each, one after the other, with no header.
fs::path pixels_path(const Job& job, int height, int width, const data::Preprocess& preprocess = {});
/// Tells preprocessings apart in names and keys. Empty for none.
std::string preprocess_key(const data::Preprocess& preprocess);
/// Relative to the run folder: models/<model>/fold<K>-<start of the key>.safetensors.
fs::path model_path(const Fit& fit, const Output& output);
fs::path checkpoint_path(const Job& job, const Fit& fit);

}  // namespace consilium::study
