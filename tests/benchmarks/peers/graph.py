"""LangGraph's tool loop, streamed, with SQLite checkpoints and its messages in a DeltaChannel."""

from contextlib import contextmanager
from typing import Annotated, TypedDict

from langchain_core.messages import SystemMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import _messages_delta_reducer
from langgraph.prebuilt import ToolNode, tools_condition

from tests.benchmarks.job import instructions, working_tools


class State(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


@contextmanager
def prepared(fields, job, database):
    """A function that does the job and returns the answer."""
    tools = [
        StructuredTool(
            name=t.name,
            description=t.description,
            args_schema=t.parameters,
            func=lambda path: job.reports[path],
        )
        for t in working_tools()
    ]
    chat = ChatOpenAI(
        model=fields["model"],
        base_url=fields["base_url"],
        api_key=fields["api_key"],
        streaming=True,
        stream_usage=True,
    )
    model, system = chat.bind_tools(tools), SystemMessage(instructions())
    graph = StateGraph(State)
    graph.add_node("model", lambda state: {"messages": [model.invoke([system, *state["messages"]])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    config = {"configurable": {"thread_id": "job"}, "recursion_limit": 2 * job.steps + 1}
    with SqliteSaver.from_conn_string(str(database)) as saver:
        saver.setup()
        agent = graph.compile(checkpointer=saver)
        yield lambda: agent.invoke({"messages": [("user", job.task)]}, config)["messages"][-1].content
