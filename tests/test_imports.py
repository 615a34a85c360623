"""The rules on imports that import-linter, which holds the packages to their layers, does not check."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("ledger", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_test_module_is_imported():
    """What several test files need belongs in tests/support/."""
    graph = grimp.build_graph("tests", cache_dir=None)
    test_modules = [module for module in graph.modules if module.rpartition(".")[2].startswith("test_")]
    assert __name__ in test_modules
    imports = [
        f"{importer} imports {module}"
        for module in test_modules
        for importer in graph.find_modules_that_directly_import(module)
    ]
    assert imports == []
