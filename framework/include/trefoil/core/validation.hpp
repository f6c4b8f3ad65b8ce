// Checking a job against the schemas, before any plugin is loaded.
#pragma once

#include <set>
#include <string>

#include "trefoil/core/job.hpp"
#include "trefoil/core/registry.hpp"

namespace trefoil {

/// Fills in the defaults and adds to `job.faults`. Returns the paths of the nodes and tasks that cannot be built; the
/// empty path stands for the whole job.
std::set<std::string> validate(Job& job, const Registry& registry);

/// Likewise for an object at `path` that holds no nodes. Throws an InputError with every fault.
void validate_object(Json& object, const Json& schema, const std::string& path);

/// Sets a value within a node of a valid job, with its defaults filled in. Throws an InputError if it fails the node's
/// schema, and then changes nothing.
void settle_value(Job& job, const Registry& registry, const std::string& path, const Json& value);

/// schemas/job.json
Json schema_of_jobs();

/// The JSON pointer of a named node.
std::string node_path(const std::string& name);

}  // namespace trefoil
