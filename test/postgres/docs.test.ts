import { testExamples } from "../docs/example.ts";
import { cluster } from "../docs/examples/cluster.ts";

testExamples(cluster);
