#pragma once

#include <string_view>

#include "network/zoo/backbones.h"

/// A member's `weights` may name another repository of the hub, as "hf:OWNER/NAME".
namespace consilium::network {

bool names_repository(std::string_view weights);
/// Whether `weights` come from the hub or a release, and not from a file or from random draws.
bool is_published(std::string_view weights);

/// The backbone as `weights` has it. Another repository gives the row its names, so that no file of the
/// backbone's own is taken for it, and its normalisation if the table knows that. The row points into
/// `weights`. Anything but OWNER/NAME after "hf:" is an InputError.
Backbone published_as(Backbone backbone, std::string_view weights);

}  // namespace consilium::network
