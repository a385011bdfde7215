#pragma once

#include "launcher/commands/command.h"

/// Each command takes the words after its name and returns the exit status.
namespace consilium::launcher {

int demo_command(const Words& words);
int ingest_command(const Words& words);
int audit_command(const Words& words);
int preview_command(const Words& words);
int run_command(const Words& words);
int submit_command(const Words& words);
int status_command(const Words& words);
int doctor_command(const Words& words);
int combine_command(const Words& words);
int predict_command(const Words& words);
int evaluate_command(const Words& words);
int explain_command(const Words& words);
int export_command(const Words& words);
int studies_command(const Words& words);
int weights_command(const Words& words);

}  // namespace consilium::launcher
