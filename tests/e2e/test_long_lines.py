"""Old errors stay old on a line that has hundreds of them."""

OLD = ", ".join(f"gone{number}" for number in range(300))


def test_only_the_error_that_was_added_to_a_long_line_is_new(project):
    agent = project({"wide.py": f'ALL = ["é😀", {OLD}]\n'}).use("ty").warmed()
    agent.replace("wide.py", "gone150, ", "gone150, fresh, ")
    [new] = agent.turn().diagnostics
    assert (new.column, new.maybe_old) == ((agent.root / "wide.py").read_text("utf-8").index("fresh") + 1, False)


def test_a_long_line_takes_its_old_errors_to_another_file(project):
    stays = "".join(f"KEPT{number} = 1\n" for number in range(5))
    agent = project({"wide.py": f"{stays}ALL = [{OLD}]\n", "other.py": "ONE = 1\n"}).use("ty").warmed()
    agent.write("wide.py", stays)
    agent.append("other.py", f"ALL = [{OLD}]\nprint(fresh)\n")
    assert agent.sees() == ["other.py:3"]
