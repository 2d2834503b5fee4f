from biobank_assets.engine.store import user_cache
from biobank_assets.warehouse import sql_files
from biobank_assets.warehouse.sql_files import built_in_files, built_in_folder, read_sql_files


def test_the_kept_parse_of_the_built_in_files_equals_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setattr(user_cache, "folder", lambda: tmp_path)
    parsed = read_sql_files(built_in_folder())
    assert built_in_files() == parsed
    monkeypatch.delattr(sql_files, "read_sql_files")
    assert built_in_files() == parsed


def test_an_edited_built_in_file_is_parsed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(user_cache, "folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(sql_files, "built_in_folder", lambda: tmp_path)
    for table in ("meta.files", "meta.status"):
        (tmp_path / "all.sql").write_text(f"FROM {table}")
        assert [file.reads for file in built_in_files()] == [(table,)]
