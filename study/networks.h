#pragma once

#include <vector>

#include "network/network.h"
#include "study/study.h"

namespace consilium::study {

/// For each member, the network of each phase; none for a classical member. The trunks are its backbones and
/// then its sources. One that cannot be built is an InputError that names the member.
std::vector<std::vector<network::Network>> networks_of(const std::vector<Member>& members, int classes,
                                                       const Columns& columns = {});

/// The phase of `member` that hands out `model`.
int phase_of(const Member& member, const std::string& model);

}  // namespace consilium::study
