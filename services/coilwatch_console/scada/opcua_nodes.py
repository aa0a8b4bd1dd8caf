"""The OPC UA address space: a folder for each asset, and a variable for each of its points."""

import asyncio
import re
from collections.abc import Iterable
from datetime import datetime
from typing import cast

from asyncua import Server, ua

from coilwatch.schema.alarms import AssetCondition
from coilwatch_console.scada.points import (
    ASSET_POINTS,
    PROBE_FOLDER,
    SYSTEM_POINTS,
    Point,
    PointValue,
    Quality,
    probe_point,
)
from coilwatch_console.scada.values import (
    Values,
    asset_values,
    probes_of,
    system_values,
    transformers,
)
from coilwatch_console.store.read_model import ReadModel

NAMESPACE = "urn:coilwatch"

_STATUS = {
    Quality.NO_ASSET: ua.StatusCodes.BadObjectDeleted,
    Quality.GOOD: ua.StatusCodes.Good,
    Quality.UNCERTAIN: ua.StatusCodes.UncertainLastUsableValue,
    Quality.STALE: ua.StatusCodes.BadNoCommunication,
    Quality.NOT_WATCHED: ua.StatusCodes.BadDeviceFailure,
    Quality.OUT_OF_SERVICE: ua.StatusCodes.BadOutOfService,
    Quality.NO_DATA: ua.StatusCodes.BadWaitingForInitialData,
    Quality.SENSOR_FAULT: ua.StatusCodes.BadSensorFailure,
}
_TYPES = {
    "bool": ua.VariantType.Boolean,
    "uint16": ua.VariantType.UInt16,
    "uint32": ua.VariantType.UInt32,
    "float32": ua.VariantType.Double,
    "text": ua.VariantType.String,
}
_RESERVED = re.compile("[%/;]")

NodePath = tuple[str, ...]
"""Browse names, from the Objects folder down."""


class PointNodes:
    """Keeps the variables equal to the read model. A node stays, with bad quality, once its asset
    or probe is gone, so that a client's subscription works again if that returns.
    """

    def __init__(self, server: Server, namespace: int) -> None:
        self._server, self._namespace = server, ua.Int16(namespace)
        self._folders: set[NodePath] = set()
        self._shown: dict[NodePath, dict[str, tuple[Point, ua.NodeId, PointValue]]] = {}
        self._sources: dict[str, tuple[AssetCondition, bool]] = {}
        """By asset: the record that its variables show, and whether it was watched."""

    async def refresh(self, view: ReadModel, now: datetime) -> None:
        await self._show(("System",), SYSTEM_POINTS, system_values(view, now), now)
        await self._folder(("Assets",))
        pipeline = view.heartbeats.health(now)
        for condition in transformers(view):
            asset, watched = condition.asset, pipeline.watches(condition.asset)
            earlier = self._sources.get(asset)
            if not earlier or earlier[0] is not condition or earlier[1] != watched:
                self._sources[asset] = condition, watched
                points = *ASSET_POINTS, *map(probe_point, probes_of(condition))
                await self._show(("Assets", asset), points, asset_values(condition, watched), now)
                await asyncio.sleep(0)
        for asset in self._sources.keys() - view.conditions.keys():
            del self._sources[asset]
            await self._show(("Assets", asset), (), {}, now)

    async def _show(
        self, folder: NodePath, points: Iterable[Point], values: Values, now: datetime
    ) -> None:
        shown = self._shown.setdefault(folder, {})
        for point in points:
            if point.name not in shown:
                node = await self._add_variable(folder, point)
                shown[point.name] = point, node, PointValue(None, Quality.NO_DATA)
        absent = PointValue(None, Quality.NO_DATA if values else Quality.NO_ASSET)
        for name, (point, node, earlier) in shown.items():
            value = values.get(name, absent)
            if (value.value, value.quality) != (earlier.value, earlier.quality):
                shown[name] = point, node, value
                await self._server.write_attribute_value(node, _data_value(point, value, now))

    async def _add_variable(self, folder: NodePath, point: Point) -> ua.NodeId:
        name = point.name.removeprefix(PROBE_FOLDER)
        folder = folder if name == point.name else (*folder, PROBE_FOLDER.rstrip("/"))
        attributes = ua.VariableAttributes(
            DisplayName=ua.LocalizedText(name),
            Description=ua.LocalizedText(
                point.meaning + (f" [{point.unit}]" if point.unit else "")
            ),
            DataType=ua.NodeId(ua.Int32(_TYPES[point.data_type].value)),
            ValueRank=ua.Int32(ua.ValueRank.Scalar),
            AccessLevel=ua.AccessLevel.CurrentRead.mask,
            UserAccessLevel=ua.AccessLevel.CurrentRead.mask,
        )
        node = self._node_id((*folder, name))
        item = ua.AddNodesItem(
            ParentNodeId=await self._folder(folder),
            ReferenceTypeId=ua.NodeId(ua.Int32(ua.ObjectIds.HasComponent)),
            RequestedNewNodeId=node,
            BrowseName=ua.QualifiedName(name, self._namespace),
            NodeClass=ua.NodeClass.Variable,
            NodeAttributes=attributes,
            TypeDefinition=ua.NodeId(ua.Int32(ua.ObjectIds.BaseDataVariableType)),
        )
        (added,) = await self._server.iserver.isession.add_nodes([item])
        added.StatusCode.check()
        waiting = ua.DataValue(StatusCode=_status(Quality.NO_DATA))
        await self._server.write_attribute_value(node, waiting)
        return node

    async def _folder(self, path: NodePath) -> ua.NodeId:
        if not path:
            return ua.NodeId(ua.Int32(ua.ObjectIds.ObjectsFolder))
        if path not in self._folders:
            parent = self._server.get_node(await self._folder(path[:-1]))
            await parent.add_folder(
                self._node_id(path), ua.QualifiedName(path[-1], self._namespace)
            )
            self._folders.add(path)
        return self._node_id(path)

    def _node_id(self, path: NodePath) -> ua.NodeId:
        """Escape what would let two paths share an id, or break the id's form as text."""
        names = (_RESERVED.sub(lambda mark: f"%{ord(mark[0]):02X}", name) for name in path)
        return ua.NodeId(ua.String("/".join(names)), self._namespace)


def _data_value(point: Point, value: PointValue, now: datetime) -> ua.DataValue:
    """The source time of a bad value is when it went bad."""
    is_bad = value.quality.is_bad
    return ua.DataValue(
        ua.Variant() if is_bad else ua.Variant(value.value, _TYPES[point.data_type]),
        _status(value.quality),
        SourceTimestamp=cast(ua.DateTime, now if is_bad else value.time),
        ServerTimestamp=cast(ua.DateTime, now),
    )


def _status(quality: Quality) -> ua.StatusCode:
    return ua.StatusCode(ua.UInt32(_STATUS[quality]))
