"""A smolagents agent in a study. Its client is synchronous, so `play` is a plain function, which runs in a thread."""

from smolagents import OpenAIModel, ToolCallingAgent, tool

from pipeline.bridge import Program


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two whole numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a * b


class Product(Program):
    conditions = {"plain": "", "careful": "Check your work before you answer."}

    def play(self):
        a, b = map(int, self.world.draws.rng("factors").integers(100, 1000, 2))
        endpoint = self.endpoint(name="solver")
        model = OpenAIModel("any", api_base=endpoint.base_url, api_key=endpoint.api_key)
        agent = ToolCallingAgent([multiply], model, max_steps=4, verbosity_level=-1)
        answer = agent.run(f"What is {a} times {b}? {self.world.condition_text}")
        return {"correct": str(a * b) in str(answer)}
