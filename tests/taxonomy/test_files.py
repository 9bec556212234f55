"""Opening taxonomies from files, whose first line may or may not be a header."""

import pytest

from hierarules_spark.api.taxonomy_inputs import open_taxonomy
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.taxonomy_options import TaxonomySourceOptions
from tests.taxonomy.graphs import build_nodes, list_edges


@pytest.fixture
def open_files(spark, tmp_path):
    def open_contents(*contents, item_name=None, **options):
        paths = [tmp_path / f"table_{index}.csv" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        source_options = TaxonomySourceOptions.parse({"taxonomy": list(map(str, paths)), **options})
        return open_taxonomy(spark, source_options, None, item_name)[0]

    return open_contents


@pytest.mark.parametrize("content", ["child;parent\nbrie;cheese\n", ",sku,group\n0,brie,cheese\n"])
def test_header_and_row_index_are_skipped(open_files, content):
    taxonomy = open_files(content)
    assert list_edges(taxonomy) == {("brie", "cheese")}
    assert len(build_nodes(taxonomy, "brie")) == 2


def test_headerless_table_requires_taxonomy_header_option(open_files):
    content = "brie;cheese\ncheese;food\nfood\n"
    with pytest.raises(HierarulesError, match="`taxonomy_header=False`"):
        open_files(content)
    assert list_edges(open_files(content, taxonomy_header=False)) == {("brie", "cheese"), ("cheese", "food")}


def test_header_that_names_an_observed_item_is_rejected(open_files):
    content = "Milk,dairy\ntea,drinks\n"
    with pytest.raises(HierarulesError, match=r"'milk' occurs in the transactions.*`taxonomy_header=False`"):
        build_nodes(open_files(content), "milk", "tea", ignore_case=True)
    assert len(build_nodes(open_files(content, taxonomy_header=True), "Milk", "tea")) == 3


def test_header_that_names_a_node_of_another_table_is_rejected(open_files):
    with pytest.raises(HierarulesError, match=r"table_1\.csv, \['dairy', 'fresh'\], appears to be an edge"):
        open_files("item,category\nmilk,dairy\ntea,drinks\n", "dairy,fresh\ndrinks,ambient\n")


def test_star_schema_takes_names_from_any_table(open_files):
    taxonomy = open_files(
        ",sku,aisle_id\n0,1,5.0\n",
        "aisle_id,aisle\n5,dairy\n",
        "sku,title\n1,Milk\n",
        levels="aisle",
        item_name="title",
    )
    assert build_nodes(taxonomy, "1").label.to_pylist() == ["dairy", "Milk"]


def test_flags_override_null_markers_and_level_order(open_files):
    content = "sku,floor,aisle\n1,NA,a\n2,NA,b\n3,NA,c\n"
    with pytest.raises(HierarulesError, match="`check_level_order=False`"):
        open_files(content, levels="floor,aisle", taxonomy_null_value="")
    taxonomy = open_files(content, levels="floor,aisle", taxonomy_null_value="", check_level_order=False)
    assert {("1", "NA"), ("NA", "a")} <= list_edges(taxonomy)


def test_stray_quote_is_rejected(open_files):
    with pytest.raises(HierarulesError, match="stray quote"):
        open_files('sku,aisle\n"pizza,frozen\ntea,drinks\npie 12",frozen\n', levels="aisle")
