"""Whole designs for boards: shells, links, RAM controllers, bitstreams and exported cores."""
