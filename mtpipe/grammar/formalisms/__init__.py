"""How a tree-to-string transducer and a synchronous tree-adjoining grammar each derive a parsed, aligned pair."""
