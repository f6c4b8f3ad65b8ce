"""The merged schema, and the reference page."""

import json
import unittest

from support import EXAMPLES, ROOT, CommandTest, pion_job

try:
    import jsonschema
except ImportError:
    jsonschema = None


class Schema(CommandTest):
    def test_the_node_reference_is_up_to_date(self):
        page = (ROOT / "docs" / "nodes.md").read_text()
        self.assertEqual(
            self.trefoil("schema", "--markdown").out, page, "run trefoil schema --markdown > docs/nodes.md"
        )

    @unittest.skipUnless(jsonschema, "needs the Python package jsonschema")
    def test_another_validator_accepts_the_examples_and_finds_faults(self):
        schema = json.loads(self.trefoil("schema").out)
        jsonschema.Draft7Validator.check_schema(schema)
        validator = jsonschema.Draft7Validator(schema)
        for example in EXAMPLES.glob("*.json"):
            validator.validate(json.loads(example.read_text()))
        for change in ({"type": "gc"}, {"tolerance": "small"}, {"kapa": 1}, {"type": "plaquette"}):
            job = pion_job()
            job["nodes"]["solver"]["solver"] |= change
            self.assertEqual(next(validator.iter_errors(job)).json_path[:21], "$.nodes.solver.solver")

    def test_a_job_may_name_the_schema(self):
        self.succeed({"$schema": "trefoil.schema.json"} | pion_job())


if __name__ == "__main__":
    unittest.main()
